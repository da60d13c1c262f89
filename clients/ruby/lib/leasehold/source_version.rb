# frozen_string_literal: true

module Leasehold
  # A row version or log position of the source. Rails' +version:+ is another thing.
  module SourceVersion
    RANGE = (0...(2**64))

    def self.check(version)
      return version if version.nil? || (version.is_a?(Integer) && RANGE.cover?(version))

      raise ArgumentError, "source_version must be an Integer from 0 to 2**64 - 1, not #{version.inspect}"
    end
  end
end
