# frozen_string_literal: true

# The parts of ActiveSupport::Cache::LeaseholdStore.
module Leasehold
  # The Load of the innermost +fetch+ or +fetch_multi+ block that this fiber is running, or nil.
  def self.current_load = Load.current

  # One run of a +fetch+ or +fetch_multi+ block, which finds it in Leasehold.current_load.
  class Load
    CURRENT = :leasehold_load
    private_constant :CURRENT

    def self.current = Thread.current[CURRENT]

    # The lowest source version that the server will store, or nil. A fallback does not know it.
    attr_reader :floor
    # The version of what the block read, for the block to set.
    attr_reader :source_version

    # +held+ are the reads whose leases this fiber cannot spend until the block ends.
    def initialize(read, held)
      @read = read
      @held = held
      @fallback = read.token.nil?
      @floor = @fallback ? nil : read.floor
      @source_version = nil
      @outer = Load.current
    end

    # Whether the block runs without a lease, so that its result will not be cached.
    def fallback? = @fallback

    def source_version=(version)
      @source_version = SourceVersion.check(version)
    end

    def run # :nodoc:
      Thread.current[CURRENT] = self
      yield self
    ensure
      Thread.current[CURRENT] = @outer
    end

    def origin # :nodoc:
      return :fallback if @fallback

      @source_version && !meets_floor? ? :stale : :loaded
    end

    def meets_floor? = (@source_version || -1) >= (@floor || -1) # :nodoc:

    # Whether this block's result, or that of a block around it, may be cached.
    def within_lease? = !@fallback || @outer&.within_lease? || false # :nodoc:

    # Whether to wait for that key would be to wait for this fiber.
    def blocks?(other) # :nodoc:
      [@read, *@held].any? { |read| read.key == other.key && read.server.address == other.server.address } ||
        @outer&.blocks?(other) || false
    end
  end
end
