# frozen_string_literal: true

module Leasehold
  module Store
    # The store's Redis client and its servers, which a forked child builds anew.
    module Clients
      def redis
        leave_parent unless @pid == Process.pid
        @redis || @connecting.synchronize { super }
      end

      private

      def fleet
        leave_parent unless @pid == Process.pid
        @fleet || @connecting.synchronize { @fleet ||= Fleet.new(redis, @settings) }
      end

      def leave_parent
        @connecting.synchronize do
          next if @pid == Process.pid

          @redis = ActiveSupport::Cache::RedisCacheStore.new(**@stock_options).redis
          @fleet = nil
          @pid = Process.pid
        end
      end
    end
  end
end
