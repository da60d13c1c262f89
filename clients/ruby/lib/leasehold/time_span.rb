# frozen_string_literal: true

module Leasehold
  # Times are seconds here, and milliseconds on the wire.
  module TimeSpan
    LONGEST = 4_294_967 # The server takes 32 bits of milliseconds.

    def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def self.milliseconds(seconds) = (seconds * 1000).ceil

    # The option as a Float, or nil if it is not set.
    def self.check(name, value)
      return unless value

      seconds = Float(value) if value.is_a?(Numeric)
      return seconds if seconds && seconds >= 0 && seconds <= LONGEST

      raise ArgumentError, "#{name} must be from 0 to #{LONGEST} seconds, not #{value.inspect}"
    end
  end
end
