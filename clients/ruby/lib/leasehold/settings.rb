# frozen_string_literal: true

module Leasehold
  # The options that belong to a store and not to a call.
  class Settings
    NAMES = %i[max_undelivered retry_pause].freeze

    attr_reader :max_undelivered, :retry_pause, :longest_park

    # The block is told of each failure that a call survives.
    def initialize(options, &reporter)
      @max_undelivered = options[:max_undelivered] || 100_000
      unless @max_undelivered.is_a?(Integer) && @max_undelivered >= 0
        raise ArgumentError, "max_undelivered must be an Integer of 0 or more, not #{@max_undelivered.inspect}"
      end

      @retry_pause = TimeSpan.check(:retry_pause, options[:retry_pause]) || 0.1
      @longest_park = [FetchOptions.new(options).wait, FetchOptions::WAIT].max
      @reporter = reporter
    end

    def report(method, error)
      @reporter.call(method, error)
    end
  end
end
