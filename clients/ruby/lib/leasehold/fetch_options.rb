# frozen_string_literal: true

module Leasehold
  # What the options of a +fetch+ ask of the server.
  class FetchOptions
    NAMES = %i[wait accept_stale refresh_within lease_lifetime].freeze
    GET = 'LEASE.GET'.b.freeze
    WAIT = 1.0
    # RedisCacheStore keeps an entry this long past its expiry, for race_condition_ttl to find.
    RACE_EXTRA_TTL = 300

    # The first request of a fetch, built the short way unless the options have a say in it.
    def self.first_command(key, options)
      TimeSpan.check(:wait, options[:wait]) if options[:wait] # Before there is a lease to strand.
      return [GET, key] unless options[:accept_stale] || options[:refresh_within] || options[:lease_lifetime]

      new(options).command(key)
    end

    attr_reader :wait

    def initialize(options)
      @options = options
      @wait = TimeSpan.check(:wait, options[:wait]) || WAIT
      @accept_stale = TimeSpan.check(:accept_stale, options[:accept_stale])
      @accept_stale = nil if Load.current&.within_lease? # The outer block's fill would store it as fresh.
      @refresh_within = TimeSpan.check(:refresh_within, options[:refresh_within])
      @lifetime = TimeSpan.check(:lease_lifetime, options[:lease_lifetime])
    end

    def force? = @options[:force] ? true : false

    def command(key, stale: true, refresh: true)
      command = [GET, key] # @type var command: command
      command.push('STALE', TimeSpan.milliseconds(@accept_stale.to_f)) if stale && @accept_stale
      command.push('REFRESH', TimeSpan.milliseconds(refresh_span)) if refresh && @refresh_within
      command.push('LIFETIME', TimeSpan.milliseconds(@lifetime.to_f)) if @lifetime
      command
    end

    # How long the server is to keep a value, or nil for ever.
    def ttl = @options[:expires_in]&.then { |seconds| seconds.to_f + extra_ttl }

    def race_condition_ttl = @options[:race_condition_ttl].to_i

    # Whether an expired entry may be served while another caller renews it.
    def may_serve_expired?(entry) = Time.now.to_f - entry.expires_at <= [race_condition_ttl, @accept_stale || 0].max

    private

    def refresh_span = [@refresh_within.to_f + extra_ttl, TimeSpan::LONGEST].min

    def extra_ttl
      @options[:race_condition_ttl] && @options[:expires_in].to_f.positive? && !@options[:raw] ? RACE_EXTRA_TTL : 0
    end
  end
end
