# frozen_string_literal: true

module Leasehold
  # The invalidation of a key or a prefix. Immutable.
  class Invalidation
    attr_reader :key, :version, :embargo_ends

    def initialize(key, prefix: false, version: nil, embargo_ends: nil)
      @key = key.b
      @prefix = prefix
      @version = version
      @embargo_ends = embargo_ends
    end

    def prefix? = @prefix

    def subject = [@key, @prefix]

    # One that does the work of both. It is a new object, whatever they say.
    def merge(other)
      Invalidation.new(@key, prefix: @prefix, version: [@version, other.version].compact.max,
                             embargo_ends: [@embargo_ends, other.embargo_ends].compact.max)
    end

    def command
      embargo = TimeSpan.milliseconds((@embargo_ends || 0) - TimeSpan.now)
      arguments = []
      arguments.push('PREFIX') if @prefix
      arguments.push('VERSION', @version) if @version
      arguments.push('EMBARGO', embargo) if embargo.positive?
      arguments.empty? ? ['DEL', @key] : ['LEASE.INVALIDATE', @key, *arguments]
    end
  end
end
