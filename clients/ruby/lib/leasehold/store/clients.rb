# frozen_string_literal: true

module Leasehold
  module Store
    # The store's Redis client and its servers, which a forked child builds anew.
    module Clients
      def redis
        reset_after_fork unless @forks == Forks.count
        @redis || @connecting.synchronize { super }
      end

      private

      def router
        reset_after_fork unless @forks == Forks.count
        @router || @connecting.synchronize { @router ||= Router.new(redis, @settings) }
      end

      def reset_after_fork
        @connecting.synchronize do
          next if @forks == Forks.count

          @redis = ActiveSupport::Cache::RedisCacheStore.new(**@stock_options).redis
          @router = nil
          @forks = Forks.count
        end
      end
    end
  end
end
