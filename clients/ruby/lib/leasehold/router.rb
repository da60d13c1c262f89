# frozen_string_literal: true

module Leasehold
  # The servers behind a store's Redis client, and which of them has a key.
  class Router
    attr_reader :servers

    # +pool+ is a Redis, a Redis::Distributed, or a pool of either. Nothing is sent.
    def initialize(pool, settings)
      client = pool.then(&:itself)
      @ring = client.is_a?(Redis::Distributed) ? client : nil
      @nodes = @ring ? @ring.nodes : [client]
      @servers = @nodes.each_with_index.map do |node, index|
        Server.new(Connection.new(pool, @ring && index, address_of(node)), node, settings)
      end
      @backlogs = @servers.map(&:backlog)
    end

    def server_for(key) = @servers.fetch(@ring ? @nodes.index(@ring.node_for(key)) : 0)

    # Each server that has some of the keys, with those.
    def group(keys)
      @ring || keys.empty? ? keys.group_by { |key| server_for(key) } : { @servers.fetch(0) => keys }
    end

    # Server#read_many on each server. The block is given each one that fails, and its error.
    def read_many(keys)
      group(keys).filter_map do |server, part|
        server.read_many(part)
      rescue Redis::BaseError => e
        yield server, e
        nil
      end.reduce(:merge!) || {}
    end

    def undelivered? = !@backlogs.all?(&:empty?)

    # The block gives the keys that are about to be used. It is seldom called.
    def replay_backlog
      group(yield).each_key(&:replay_backlog) if undelivered?
    end

    private

    def address_of(node)
      # A wrapper such as Redis::Namespace would rename the keys of deletes and not those of leases.
      unless node.is_a?(Redis)
        raise ArgumentError, "redis: must give a Redis, a Redis::Distributed or a pool of them, not a #{node.class}"
      end

      "#{node._client.path || node.connection[:location]}/#{node.connection[:db]}"
    end
  end
end
