# frozen_string_literal: true

module Leasehold
  # Keeps callers from a server that has failed: one at a time tries it, after a pause. Thread-safe.
  class Health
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
    rescue Redis::BaseConnectionError => e
      @retry_at = TimeSpan.now + @pause
      @failure = e
      raise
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
