# frozen_string_literal: true

module Leasehold
  # What all the stores of a process share for one server.
  class SharedState
    @all = {}
    @mutex = Mutex.new

    # A forked child gets its own, with its copy of the backlog. The parent's connections are dropped
    # and not closed, which would end their TLS sessions.
    def self.for(address)
      @mutex.synchronize do
        known = @all[address]
        known&.forks == Forks.count ? known : @all[address] = new(known&.backlog || Backlog.new)
      end
    end

    attr_reader :forks, :backlog, :groups, :waiting_connections

    def initialize(backlog)
      @forks = Forks.count
      @backlog = backlog
      @groups = Groups.new
      @waiting_connections = WaitingConnections.new
    end
  end
end
