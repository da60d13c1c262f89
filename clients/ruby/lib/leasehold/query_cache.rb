# frozen_string_literal: true

module Leasehold
  # Active Record's query cache could answer a leased block with a row that was read before the
  # lease was granted, and that row would be stored as fresh.
  module QueryCache
    def self.clear
      return if !defined?(::ActiveRecord::Base) || ::ActiveRecord.autoload?(:Base)

      ::ActiveRecord::Base.clear_query_caches_for_current_thread
      return if ::ActiveRecord::VERSION::STRING.to_f >= 7.1

      # That goes by a list of handlers which only a Rails application fills.
      ::ActiveRecord::Base.connection_handler.all_connection_pools.each do |pool|
        pool.connection.clear_query_cache if pool.active_connection?
      end
    end
  end
end
