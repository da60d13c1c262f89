# frozen_string_literal: true

module Leasehold
  # Sends commands to one server on the application's own connections, holding one only meanwhile.
  # Raises Unsupported, or a Redis::BaseError. Every command must be safe to send twice.
  class Connection
    NON_REDIS_ERRORS = [ConnectionPool::TimeoutError, ConnectionPool::Error, OpenSSL::SSL::SSLError, SystemCallError,
                        IOError].freeze

    attr_reader :address

    # +index+ is the server's place in a Redis::Distributed, if there is one.
    def initialize(pool, index, address)
      @pool = pool
      @index = index
      @address = address
    end

    def call(command) = request { |redis| redis.call(*command) }

    def mget(keys) = request { |redis| redis.mget(*keys) }

    def pipeline(commands)
      return [call(commands.first)] if commands.size == 1

      request { |redis| redis.pipelined { |pipeline| commands.each { |command| pipeline.call(*command) } } }
    end

    private

    def request(&block)
      @pool.then { |client| attempt(@index ? client.nodes[@index] : client, &block) }
    rescue Redis::CommandError, *NON_REDIS_ERRORS => e
      raise translate(e)
    end

    # Rails 6.1 and 7.0 turn reconnection off, but a socket that died while idle is no dead server, so
    # there is a second try.
    def attempt(redis, again: true, &block)
      ended = yield redis
    rescue Redis::BaseError => e
      ended = e
      raise unless again && (e.is_a?(Redis::ConnectionError) || e.is_a?(Redis::InheritedError))

      attempt(redis, again: false, &block)
    ensure
      # The caller was cancelled. A token may be on its way, and closing makes the server pass it on.
      redis.send(:synchronize) { redis.close } unless ended
    end

    def translate(error)
      return Unavailable.new("#{@address}: #{error.message} (#{error.class})") unless error.is_a?(Redis::CommandError)
      return error unless error.message.match?(/\AERR unknown command .lease\./i)

      Unsupported.new("#{@address} has no lease commands: point the store at the Redis port of " \
                      'leasehold-server, or use :redis_cache_store')
    end
  end
end
