# frozen_string_literal: true

module Leasehold
  # Gathers the callers who wait for one key, so that a leader can wait for all. Thread-safe.
  #
  # A group closes before its leader sets off, so no member is given the answer to a request that was
  # sent before it arrived.
  class Groups
    MOST_UNDER_WAY = 4
    # For each group under way, the next gathers this much longer. Otherwise the first callers of a
    # burst would each take a place alone.
    SPACING = 0.005

    # One caller's place.
    class Seat
      attr_reader :key
      attr_accessor :bytes, :left

      def initialize(key)
        @key = key
        @bytes = nil
        @left = false
      end
    end

    # One key's groups, each known by its leader's seat.
    class Line
      attr_reader :under_way, :changed
      attr_accessor :gathering, :last_start

      def initialize
        @gathering = nil
        @under_way = []
        @last_start = 0.0
        @changed = ConditionVariable.new
      end

      def next_start
        @under_way.size < MOST_UNDER_WAY ? @last_start + (SPACING * @under_way.size) : Float::INFINITY
      end

      def empty? = !@gathering && @under_way.empty?
    end

    def initialize
      @lines = {}
      @mutex = Mutex.new # Guards the lines and their seats.
    end

    def empty? = @lines.empty?

    # True if the caller is to lead. Otherwise the seat has a copy of what its leader shared, if
    # anything. However this ends, the caller must #leave.
    def join(seat, deadline)
      @mutex.synchronize do
        line = @lines[seat.key] ||= Line.new
        leader = line.gathering
        leader ? follow(line, leader, seat, deadline) : lead(line, seat, deadline)
        leader.nil?
      end
    end

    # A leader's +bytes+ go to its members.
    def leave(seat, bytes)
      @mutex.synchronize do
        seat.bytes = bytes.dup
        seat.left = true
        next unless (line = @lines[seat.key])

        line.gathering = nil if line.gathering.equal?(seat)
        line.under_way.delete(seat)
        line.changed.broadcast
        @lines.delete(seat.key) if line.empty?
      end
    end

    private

    def follow(line, leader, seat, deadline)
      wait(line) { leader.left ? 0.0 : deadline }
      seat.bytes = leader.bytes.dup
    end

    def lead(line, seat, deadline)
      line.gathering = seat
      wait(line) { [line.next_start, deadline].min }
      line.gathering = nil
      line.last_start = TimeSpan.now
      line.under_way << seat
    end

    # Until the instant that the block gives, which may change.
    def wait(line)
      while (seconds = yield - TimeSpan.now).positive?
        line.changed.wait(@mutex, seconds)
      end
    end
  end
end
