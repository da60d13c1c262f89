# frozen_string_literal: true

module Leasehold
  # Sends commands to one server on the application's own connections, holding one only meanwhile.
  # Raises Unsupported, or a Redis::BaseError. Every command must be safe to send twice.
  class Link
    attr_reader :address

    # +index+ is the server's place in a Redis::Distributed, if there is one.
    def initialize(pool, index, address)
      @pool = pool
      @index = index
      @address = address
    end

    def call(command) = exchange { |redis| redis.call(*command) }

    def pipeline(commands)
      return [call(commands.first)] if commands.size == 1

      exchange { |redis| redis.pipelined { |pipeline| commands.each { |command| pipeline.call(*command) } } }
    end

    private

    def exchange(&block)
      @pool.then { |client| converse(@index ? client.nodes[@index] : client, &block) }
    rescue Redis::CommandError => e
      raise unless e.message.match?(/\AERR unknown command .lease\./i)

      raise Unsupported, "#{@address} has no lease commands: point the store at the Redis port of " \
                         'leasehold-server, or use :redis_cache_store'
    rescue ConnectionPool::TimeoutError, ConnectionPool::Error, OpenSSL::SSL::SSLError, SystemCallError, IOError => e
      raise Unavailable, "#{@address}: #{e.message} (#{e.class})"
    end

    def converse(redis, &)
      reply = with_second_try(redis, &)
    rescue Redis::BaseError => e
      raise
    ensure
      # The caller was cancelled. A token may be on its way, and closing makes the server pass it on.
      redis.send(:synchronize) { redis.close } unless reply || e
    end

    # Rails 6.1 and 7.0 turn reconnection off, but a socket that died while idle is no dead server.
    def with_second_try(redis)
      yield redis
    rescue Redis::ConnectionError, Redis::InheritedError
      yield redis
    end
  end
end
