# frozen_string_literal: true

module Leasehold
  # The connections on which readers park at one server, apart from the application's. Thread-safe.
  #
  # ConnectionPool would lend one connection twice to a thread whose block fetches another key.
  class WaitingConnections
    MAX_CONNECTIONS = 32

    def initialize
      @idle = []
      @lent = {}.compare_by_identity
      @mutex = Mutex.new
    end

    # Sends a command that parks for up to +seconds+, on a copy of +template+. Nil if there is no
    # connection to be had. The connection stays the owner's until #give_back, since closing it would
    # pass on a lease that it was granted.
    def park(owner, template, command, seconds)
      return unless (redis = borrow(owner, template))

      reply = redis.without_reconnect { call(redis, command, 2 * seconds) }
    rescue Redis::ConnectionError, Redis::CommandError, OpenSSL::SSL::SSLError, SystemCallError, IOError
      nil # Closed while it was idle, or one too many for the server. The usual path will tell.
    ensure
      redis&.close unless reply
    end

    def give_back(owner)
      @mutex.synchronize do
        redis = @lent.delete(owner)
        @idle << redis if redis
      end
    end

    private

    def borrow(owner, template)
      @mutex.synchronize { @lent[owner] = @idle.pop || template.dup if @lent.size < MAX_CONNECTIONS }
    end

    # With +extra+ seconds on top of the usual time-out.
    def call(redis, command, extra)
      client = redis._client
      return client.blocking_call_v(extra, command) if client.respond_to?(:blocking_call_v)

      client.with_socket_timeout(client.timeout + extra) { client.call(command) } # redis-rb 4
    end
  end
end
