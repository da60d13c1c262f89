# frozen_string_literal: true

module Leasehold
  # The invalidations that one server has not acknowledged. Thread-safe.
  class Backlog
    PIPELINE = 500
    LOCKS = 10_000

    # The keys that this process created with +unless_exist+. They are never kept: by the time of a
    # replay such a key may be somebody else's lock.
    attr_reader :locks

    def initialize
      @entries = {}
      @overflowed = false
      @mutex = Mutex.new # Guards those two.
      @failure = nil
      @replaying = Mutex.new # Guards that one.
      @locks = RecentKeys.new(LOCKS)
    end

    def size = @entries.size

    def empty? = @entries.empty?

    def overflowed? = @overflowed

    def clear? = @entries.empty? && !@overflowed

    def recovered
      @mutex.synchronize { @overflowed = false }
    end

    def keep(invalidations, capacity)
      return if capacity.zero?

      wanted = invalidations.select { |one| one.prefix? || !@locks[one.key] }
      @mutex.synchronize { wanted.each { |one| add(one, capacity) } }
    end

    # Yields all that is kept, in parts, to a block that delivers a part or raises.
    #
    # Callers take turns. Those who queued behind a replay that failed fail with it, so that a silent
    # server costs each of them one time-out, however many they are.
    def replay(&block)
      known = @failure
      @replaying.synchronize do
        raise Unavailable, "earlier invalidations are undelivered: #{@failure&.message}" unless @failure.equal?(known)

        deliver(&block)
      end
    end

    private

    def add(invalidation, capacity)
      earlier = @entries[invalidation.subject]
      if earlier || @entries.size < capacity
        @entries[invalidation.subject] = earlier ? earlier.merge(invalidation) : invalidation
      else
        @overflowed = true
      end
    end

    def deliver
      @mutex.synchronize { @entries.values }.each_slice(PIPELINE) do |part|
        yield part
        @mutex.synchronize do
          part.each { |sent| @entries.delete(sent.subject) if @entries[sent.subject].equal?(sent) }
        end
      end
    rescue Redis::BaseError => e
      @failure = e
      raise
    end
  end
end
