# frozen_string_literal: true

module Leasehold
  # Keeps callers from a server that has failed: one at a time tries it, after a pause. Thread-safe.
  class CircuitBreaker
    # The last one, until the server has answered again.
    attr_reader :failure

    def initialize(address, pause)
      @address = address
      @pause = pause
      @failure = nil
      @retry_at = 0.0
      @trying = Mutex.new
    end

    # Runs the block, or raises Unavailable at once.
    def attempt(&)
      @failure ? try_again(&) : watch(&)
    end

    # Runs the block in any case.
    def watch
      yield
    rescue Redis::BaseError => e
      note(e)
      raise
    end

    def note(error)
      return unless error.is_a?(Redis::BaseConnectionError)

      @retry_at = TimeSpan.now + @pause
      @failure = error
    end

    private

    def try_again(&)
      mine = TimeSpan.now >= @retry_at && @trying.try_lock
      raise Unavailable, "#{@address} failed a moment ago: #{@failure&.message}" unless mine

      watch(&).tap { @failure = nil }
    rescue Redis::CommandError
      @failure = nil # It answered.
      raise
    ensure
      @trying.unlock if mine
    end
  end
end
