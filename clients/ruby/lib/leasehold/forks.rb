# frozen_string_literal: true

module Leasehold
  # How many forks lie behind this process. Process.pid would cost each call a system call.
  module Forks
    @count = 0

    class << self
      attr_accessor :count
    end

    def _fork = super.tap { |pid| Forks.count += 1 if pid.zero? }

    Process.singleton_class.prepend(self)
  end
end
