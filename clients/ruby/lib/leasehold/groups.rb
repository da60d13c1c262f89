# frozen_string_literal: true

module Leasehold
  # Gathers the callers who wait for one key, so that a leader can wait for all. Thread-safe.
  #
  # A group closes before its leader sets off, so no member is given the answer to a request that was
  # sent before it arrived.
  class Groups
    MAX_RUNNING = 4
    # For each group under way, the next gathers this much longer. Otherwise the first callers of a
    # burst would each take a place alone.
    SPACING = 0.005

    # One caller's place.
    class Member
      attr_reader :key
      attr_accessor :bytes, :left

      def initialize(key)
        @key = key
        @bytes = nil
        @left = false
      end
    end

    # One key's groups, each known by its leader's member.
    class KeyState
      attr_reader :running, :changed
      attr_accessor :gathering, :last_start

      def initialize
        @gathering = nil
        @running = []
        @last_start = 0.0
        @changed = ConditionVariable.new
      end

      def next_start
        @running.size < MAX_RUNNING ? @last_start + (SPACING * @running.size) : Float::INFINITY
      end

      def empty? = !@gathering && @running.empty?
    end

    def initialize
      @states = {}
      @mutex = Mutex.new # Guards the states and their members.
    end

    def empty? = @states.empty?

    # True if the caller is to lead. Otherwise the member has a copy of what its leader shared, if
    # anything. However this ends, the caller must #leave.
    def join(member, deadline)
      @mutex.synchronize do
        state = @states[member.key] ||= KeyState.new
        leader = state.gathering
        leader ? follow(state, leader, member, deadline) : lead(state, member, deadline)
        leader.nil?
      end
    end

    # A leader's +bytes+ go to its members.
    def leave(member, bytes)
      @mutex.synchronize do
        member.bytes = bytes.dup
        member.left = true
        next unless (state = @states[member.key])

        state.gathering = nil if state.gathering.equal?(member)
        state.running.delete(member)
        state.changed.broadcast
        @states.delete(member.key) if state.empty?
      end
    end

    private

    def follow(state, leader, member, deadline)
      wait(state) { leader.left ? 0.0 : deadline }
      member.bytes = leader.bytes.dup
    end

    def lead(state, member, deadline)
      state.gathering = member
      wait(state) { [state.next_start, deadline].min }
      state.gathering = nil
      state.last_start = TimeSpan.now
      state.running << member
    end

    # Until the instant that the block gives, which may change.
    def wait(state)
      while (seconds = yield - TimeSpan.now).positive?
        state.changed.wait(@mutex, seconds)
      end
    end
  end
end
