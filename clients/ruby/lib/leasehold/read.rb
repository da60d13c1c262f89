# frozen_string_literal: true

module Leasehold
  # One key of a +fetch+ or +fetch_multi+. It decides what each of the server's answers means.
  class Read
    attr_reader :name, :key, :server, :origin, :value
    # The value as the server has it, if it is fresh enough to pass on.
    attr_reader :bytes
    # The current entry that came with the lease, if it is of the right version.
    attr_reader :entry
    attr_accessor :token

    # The block turns bytes into an entry, or into nil if they cannot be decoded or are of another version.
    def initialize(name, key, server, options, &decoder)
      @name = name
      @key = key
      @server = server
      @options = options
      @decoder = decoder
      @renewing = options.force?
    end

    def floor = @floor&.to_i

    # Whether the server had a current value, usable or not.
    def value_present? = @answer == 'hit'

    # Whether that value is of another version, or is being replaced by force.
    def unusable_value? = value_present? && !@entry

    # Whether the lease is for the early refresh of an entry that is still good.
    def refreshing? = @refreshing || false

    # Only a reader who finds no value can park.
    def may_park? = @answer == 'wait' && !@options.force?

    def command
      command = @options.command(@key, stale: !@renewing, refresh: !@renewing && !@waited)
      @renewing ? command << 'RENEW' : command
    end

    def parking_command = @options.command(@key, stale: !@renewing, refresh: false)

    # Takes a reply to LEASE.GET, and says what comes next: :done, :load, :ask or :wait.
    # A read that is done may still hold a token.
    def take(reply)
      @answer, bytes, @token, @floor = reply
      @entry = @refreshing = nil
      return take_hit(bytes) if bytes && value_present?
      return :load if @token
      return take_stale(bytes) if bytes

      @missed = @waited = true
      :wait
    end

    def finish(value, origin, bytes = nil)
      @value = value
      @origin = origin
      @bytes = bytes
      :done
    end

    private

    def take_hit(bytes)
      @entry = entry = (decode(bytes) unless @options.force?)
      # What was filled while this caller waited is its answer, however short its life.
      return take_unusable(entry) unless entry && (@missed || !entry.expired?)
      return finish(entry.value, @waited ? :waited : :hit, bytes) if @renewing || !@token

      @refreshing = true
      :load
    end

    def take_unusable(entry)
      return :load if @token
      return renew unless @renewing
      return finish(entry.value, :stale) if entry && @options.may_serve_expired?(entry)

      @waited = true
      :wait
    end

    def take_stale(bytes)
      entry = decode(bytes)
      entry ? finish(entry.value, :stale) : renew
    end

    # A reader who polls is sent the same value many times.
    def decode(bytes)
      @decoded = [bytes, @decoder.call(bytes)] unless @decoded&.first == bytes
      @decoded&.last
    end

    def renew
      @renewing = true
      :ask
    end
  end
end
