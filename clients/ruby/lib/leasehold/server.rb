# frozen_string_literal: true

module Leasehold
  # One server, as one store sees it. Thread-safe. Failures are raised, as a Redis::BaseError.
  class Server
    attr_reader :backlog, :groups, :waiting_connections

    # +template+ is a client whose settings the waiting connections copy.
    def initialize(connection, template, settings)
      @connection = connection
      @template = template
      @settings = settings
      @has_leases = false
      @breaker = CircuitBreaker.new(connection.address, settings.retry_pause)
      shared = SharedState.for(connection.address)
      @backlog = shared.backlog
      @groups = shared.groups
      @waiting_connections = shared.waiting_connections
    end

    def address = @connection.address

    # For a command that does not park. A server that is being left alone is not asked.
    def ask(command) = reading { @connection.call(command) }

    # Likewise, but a failure is returned. Every hit comes this way, so it is kept short.
    def outcome_of(command)
      direct = @backlog.clear? && !@breaker.failure
      direct ? @connection.call(command) : ask(command)
    rescue Redis::BaseError => e
      @breaker.note(e) if direct
      e
    end

    # The replies to LEASE.GETs.
    def ask_all(commands) = reading { @connection.pipeline(commands) }.tap { @has_leases = true }

    # The values of the keys, by key. One that is nil or left out has to be asked for with LEASE.GET.
    def read_many(keys)
      return {} if keys.size == 1 # The server's guard would park this MGET, on the application's pool.

      values = keys.zip(reading { @connection.mget(keys) }).to_h
      values.shift unless @has_leases # So that a server without them is found out at once.
      values
    end

    # The reply to a LEASE.GET that parks, or nil if it could not be sent.
    def park(owner, command, deadline)
      seconds = [deadline - TimeSpan.now, @settings.longest_park].min
      return unless seconds.positive?

      command += ['WAIT', TimeSpan.milliseconds(seconds)]
      @breaker.watch { @waiting_connections.park(owner, @template, command, seconds) }
    end

    # Tries even a server that has just failed, since readers may be waiting behind the lease.
    def end_leases(commands)
      @breaker.watch do
        replay_backlog
        @connection.pipeline(commands)
      end
    end

    # How many had values.
    def delete(keys) = @connection.call(['DEL', keys])

    def invalidate(invalidation)
      delivering(-> { [invalidation] }) do
        replay_backlog
        @connection.call(invalidation.command)
      end
    end

    # Likewise, but kept without a try if the server has just failed.
    def drop(key)
      invalidation = Invalidation.new(key)
      delivering(-> { [invalidation] }) { @breaker.attempt { @connection.call(invalidation.command) } }
    end

    # Keeps what +invalidations+ returns unless the block, which delivers them, comes to its end.
    def delivering(invalidations)
      done = false
      yield.tap { done = true }
    rescue Unsupported
      done = true
      raise
    ensure
      @backlog.keep(invalidations.call, @settings.max_undelivered) unless done
    end

    # Returns once every invalidation that was kept before this call has been acknowledged.
    def replay_backlog
      return if @backlog.empty?

      refusals = []
      @backlog.replay { |part| replay(part, refusals) }
      refusals.each { |error| @settings.report(:replay, error) }
    end

    private

    def reading
      if @backlog.overflowed?
        raise Unavailable, "#{address} missed more invalidations than max_undelivered: empty it, and call recovered"
      end

      @breaker.attempt do
        replay_backlog
        yield
      end
    end

    def replay(part, refusals)
      @connection.pipeline(part.map(&:command))
    rescue Redis::CommandError, Unsupported
      refusals.concat(part.filter_map { |invalidation| refusal_of(invalidation) })
    end

    # A server that is busy or wants a login refuses PING too. One that is full may have room later.
    def refusal_of(invalidation)
      @connection.call(invalidation.command)
      nil
    rescue Redis::CommandError, Unsupported => e
      raise if e.message.start_with?('OOM')

      @connection.call(['PING'])
      Redis::CommandError.new("#{address} refused an invalidation, which is dropped: #{e.message}")
    end
  end
end
