# frozen_string_literal: true

module Leasehold
  # Active Record's query cache could answer a leased block with a row that was read before the
  # lease was granted, and that row would be stored as fresh.
  module QueryCache
    def self.clear
      return if !defined?(::ActiveRecord::Base) || ::ActiveRecord.autoload?(:Base)

      ::ActiveRecord::Base.clear_query_caches_for_current_thread
    end
  end
end
