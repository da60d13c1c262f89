# frozen_string_literal: true

module Leasehold
  # The waiting of one call, for one key at a time and for a limited time in all.
  class Waiter
    FIRST_PAUSE = 0.001
    LONGEST_PAUSE = 0.01

    def initialize(seconds)
      @deadline = TimeSpan.now + seconds
      @pause = FIRST_PAUSE
      @read = @member = nil
    end

    def time_left? = TimeSpan.now < @deadline

    # For time spent in the call's own blocks, which does not count.
    def postpone(seconds)
      @deadline += seconds
    end

    # A reply for the read, or nil if it is time to ask again. After a reply, call #leave once the read
    # has its value: until then its group waits, and its lease has an open connection.
    def wait(read)
      reply = park(read) if read.may_park?
      return reply if reply && reply.first != 'wait'

      leave
      sleep((@deadline - TimeSpan.now).clamp(0, @pause))
      @pause = [@pause * 2, LONGEST_PAUSE].min
      nil
    end

    def leave
      return unless (read = @read) && (member = @member)

      Thread.handle_interrupt(Object => :never) do
        read.server.groups.leave(member, read.bytes)
        read.server.waiting_connections.give_back(member)
        @read = @member = nil
      end
    end

    private

    def park(read)
      @read = read
      @member = member = Groups::Member.new(read.key.b)
      return read.server.park(member, read.parking_command, @deadline) if read.server.groups.join(member, @deadline)

      ['hit', member.bytes, nil, nil] if member.bytes
    end
  end
end
