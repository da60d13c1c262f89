# frozen_string_literal: true

module Leasehold
  # The reads of one +fetch+ or +fetch_multi+, from the first request until each has a value or must
  # be loaded. It never waits while it holds a lease, so calls cannot block each other.
  #
  # Rails runs a batch's blocks one by one. Leases that have lain unused for MAX_HOLD are therefore given
  # back, and taken again a few at a time, so that nobody waits behind the whole of a slow batch.
  class ReadCall
    MAX_HOLD = 0.1
    # A server remembers a few thousand leases, and past that forgets those of other callers.
    MAX_LEASES = 1000

    attr_reader :options

    def initialize(options, settings)
      @options = FetchOptions.new(options)
      @settings = settings
      @reads = []
      @pending = []
      @leased = []
      @waiting = []
      @fallbacks = []
      @failed_servers = []
    end

    # The reads of this server that are added later fall back.
    def skip(server, error)
      @failed_servers << server
      @settings.report(:fetch, error)
    end

    def add(read)
      @reads << read
      (@failed_servers.include?(read.server) ? @fallbacks : @pending) << read
    end

    # For a call of one read: whether it must be loaded. If the server has been asked already, +outcome+
    # is its reply or the error.
    def miss?(read, outcome)
      @reads << read
      outcome ||= read.server.outcome_of(read.command)
      outcome.is_a?(Array) ? take(read, outcome) : fall_back([read], outcome)
      !read.origin && !next_load.nil?
    end

    # The next read to #load, or nil when all have values. One without a token is a fallback.
    def next_load
      @waiter&.leave
      give_back if @leased.any? && TimeSpan.now - @granted_at > MAX_HOLD
      advance while @leased.empty? && (@pending.any? || @waiting.any?)
      @leased.shift || @fallbacks.shift
    end

    # Whether a lease has been granted since the last #load.
    def new_lease? = @new_lease || false

    # Gives the read the block's result, and returns the Load.
    def load(read, &)
      @new_lease = false
      started = TimeSpan.now
      load = Load.new(read, @leased)
      read.finish(load.run(&), load.origin)
      @waiter&.postpone(TimeSpan.now - started)
      load
    end

    # Spends the read's lease on the command, and says whether the value was stored.
    def fill(read, command)
      stored = read.server.end_leases([command]) == [1]
      read.token = nil
      stored
    rescue Redis::CommandError => e
      @settings.report(:fetch, e)
      release([read])
      false
    rescue Redis::BaseError => e
      fall_back(@leased.extract! { |other| other.server == read.server }, e, read)
      false
    end

    def release(reads)
      reads.select(&:token).group_by(&:server).each do |server, held|
        commands = held.map { |read| ['LEASE.RELEASE', read.key, read.token, 'NOW'] }
        held.each { |read| read.token = nil }
        server.end_leases(commands)
      rescue Redis::BaseError => e
        @settings.report(:fetch, e) # The leases will lapse.
      end
    end

    # However the call ends.
    def close
      release(@reads) if @reads.any?(&:token)
    ensure
      @waiter&.leave
    end

    private

    def advance
      if @pending.any?
        @pending.shift(next_chunk_size).group_by(&:server).each { |server, reads| ask(server, reads) }
      elsif waiter.time_left?
        wait(@waiting.fetch(0))
      else
        @fallbacks.concat(@waiting.shift(@waiting.size))
      end
    end

    def waiter = @waiter ||= Waiter.new(@options.wait)

    # As many as may be at first. After a wait or a slow block one, and then twice as many while they go quickly.
    def next_chunk_size
      return MAX_LEASES unless (chunk_size = @chunk_size)

      quick = TimeSpan.now - @asked_at < MAX_HOLD / 2
      @asked_at = TimeSpan.now
      @chunk_size = quick ? [chunk_size * 2, MAX_LEASES].min : chunk_size
    end

    def slow_down
      @chunk_size = 1
      @asked_at = -Float::INFINITY
    end

    def give_back
      release(@leased)
      @pending.unshift(*@leased.shift(@leased.size))
      slow_down
    end

    def ask(server, reads)
      replies = server.ask_all(reads.map(&:command))
    rescue Redis::BaseError => e
      fall_back(reads, e)
    else
      # First, so that all are released if a value cannot be decoded.
      reads.zip(replies) { |read, reply| read.token = reply&.at(2) }
      reads.each_with_index { |read, index| take(read, replies.fetch(index)) }
    end

    def wait(read)
      @pending.concat(@waiting.shift(@waiting.size).drop(1))
      slow_down
      reply = waiter.wait(read)
    rescue Redis::BaseError => e
      fall_back([read], e)
    else
      reply ? take(read, reply) : @pending.unshift(read)
    ensure
      waiter.leave unless read.token
    end

    def take(read, reply)
      case read.take(reply)
      when :done then release([read]) if read.token
      when :ask then @pending << read
      when :wait then (Load.current&.blocks?(read) ? @fallbacks : @waiting) << read
      when :load then hold(read)
      end
    end

    def hold(read)
      @leased << read
      @granted_at = TimeSpan.now
      @new_lease = true
    end

    def fall_back(reads, error, *loaded)
      (reads + loaded).each { |read| read.token = nil }
      @fallbacks.concat(reads)
      @settings.report(:fetch, error)
    end
  end
end
