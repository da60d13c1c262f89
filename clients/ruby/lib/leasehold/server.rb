# frozen_string_literal: true

module Leasehold
  # One server, as one store sees it. Thread-safe. Failures are raised, as a Redis::BaseError.
  class Server
    attr_reader :backlog, :groups, :waiting_connections

    # +model+ is a client whose settings the waiting connections copy.
    def initialize(link, model, settings)
      @link = link
      @model = model
      @settings = settings
      @health = Health.new(link.address, settings.retry_pause)
      commons = Commons.for(link.address)
      @backlog = commons.backlog
      @groups = commons.groups
      @waiting_connections = commons.waiting_connections
    end

    def address = @link.address

    # For a command that does not park. A server that is being left alone is not asked.
    def ask(command) = reading { @link.call(command) }

    # Likewise, but a failure is returned. Every hit comes this way, so it is kept short.
    def outcome_of(command)
      direct = @backlog.clear? && !@health.failure
      direct ? @link.call(command) : ask(command)
    rescue Redis::BaseError => e
      @health.note(e) if direct
      e
    end

    def ask_all(commands) = reading { @link.pipeline(commands) }

    # The reply to a LEASE.GET that parks, or nil if it could not be sent.
    def park(owner, command, deadline)
      seconds = [deadline - TimeSpan.now, @settings.longest_park].min
      return unless seconds.positive?

      command += ['WAIT', TimeSpan.milliseconds(seconds)]
      @health.watch { @waiting_connections.park(owner, @model, command, seconds) }
    end

    # Tries even a server that has just failed, since readers may be waiting behind the lease.
    def settle(commands)
      @health.watch do
        catch_up
        @link.pipeline(commands)
      end
    end

    # How many had values.
    def delete(keys) = @link.call(['DEL', keys])

    def invalidate(invalidation)
      delivering(-> { [invalidation] }) do
        catch_up
        @link.call(invalidation.command)
      end
    end

    # Likewise, but kept without a try if the server has just failed.
    def drop(key)
      invalidation = Invalidation.new(key)
      delivering(-> { [invalidation] }) { @health.attempt { @link.call(invalidation.command) } }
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
    def catch_up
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

      @health.attempt do
        catch_up
        yield
      end
    end

    def replay(part, refusals)
      @link.pipeline(part.map(&:command))
    rescue Redis::CommandError, Unsupported
      refusals.concat(part.filter_map { |invalidation| refusal_of(invalidation) })
    end

    # A server that is busy or wants a login refuses PING too. One that is full may have room later.
    def refusal_of(invalidation)
      @link.call(invalidation.command)
      nil
    rescue Redis::CommandError, Unsupported => e
      raise if e.message.start_with?('OOM')

      @link.call(['PING'])
      Redis::CommandError.new("#{address} refused an invalidation, which is dropped: #{e.message}")
    end
  end
end
