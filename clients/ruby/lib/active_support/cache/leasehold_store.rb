# frozen_string_literal: true

require 'logger' # Before 7.1, Active Support uses it without requiring it.
require 'openssl'
require 'connection_pool'
require 'active_support'
require 'active_support/cache'
require 'active_support/cache/redis_cache_store'
require 'active_support/core_ext/array/extract'
require 'active_support/notifications'
# Now, since a time-out that lands in its autoload leaves the other threads waiting for ever.
require 'active_support/isolated_execution_state' if ActiveSupport::VERSION::MAJOR >= 7

%w[
  version errors forks time_span source_version recent_keys invalidation backlog circuit_breaker groups
  waiting_connections shared_state connection server fetch_options settings router read load query_cache
  waiter read_call
  store/clients store/entries store/plain_calls store/counters store/filling store/fetching store/batches
].each { |part| require_relative "../../leasehold/#{part}" }

module ActiveSupport
  module Cache
    # A RedisCacheStore whose +fetch+ and +fetch_multi+ take leases from a Leasehold server.
    #
    #   config.cache_store = :leasehold_store, { url: "redis://cache-1:6379/0" }
    class LeaseholdStore < RedisCacheStore
      include Leasehold::Store::Clients
      include Leasehold::Store::Entries
      include Leasehold::Store::PlainCalls
      include Leasehold::Store::Counters
      include Leasehold::Store::Filling
      include Leasehold::Store::Fetching
      include Leasehold::Store::Batches

      NOTED_KEYS = 1000
      private_constant :NOTED_KEYS

      def initialize(**options)
        @settings = Leasehold::Settings.new(options) { |method, error| report(method, error) }
        @stock_options = options.except(*Leasehold::FetchOptions::NAMES, *Leasehold::Settings::NAMES)
        @renewals = Leasehold::RecentKeys.new(NOTED_KEYS)
        @counter_ttls = Leasehold::RecentKeys.new(NOTED_KEYS)
        @connecting = Monitor.new
        @forks = Leasehold::Forks.count
        @router = nil
        super(**@stock_options)
        self.options.merge!(options.slice(*Leasehold::FetchOptions::NAMES))
      end

      # Like +delete+, with a +source_version+ or an +embargo+ that keeps a lagging replica's rows out.
      # Returns whether the server acknowledged it.
      def invalidate(name, source_version: nil, embargo: nil, **options)
        options = merged_options(options)
        key = normalize_key(name, options)
        invalidation = new_invalidation(key, false, source_version, embargo)
        local_cache&.delete_entry(key)
        instrument(:delete, event_key(name, key), options) do
          deliver(:invalidate, router.server_for(key), invalidation)
        end
      end

      # Invalidates every key of the namespace that begins with +prefix+, cached or being loaded.
      # Returns whether every server acknowledged it.
      def invalidate_prefix(prefix, source_version: nil, embargo: nil, **options)
        options = merged_options(options)
        invalidation = new_invalidation(full_prefix(prefix, options), true, source_version, embargo)
        local_cache&.clear
        ActiveSupport::Notifications.instrument('invalidate_prefix.leasehold', prefix: invalidation.key) do
          map_despite_errors(router.servers) { |server| deliver(:invalidate_prefix, server, invalidation) }.all?
        end
      end

      # For each server's address, how many invalidations this process has yet to deliver, and whether
      # some were lost.
      def undelivered
        router.servers.to_h do |server|
          [server.address, { count: server.backlog.size, overflowed: server.backlog.overflowed? }]
        end
      end

      # Says that a server whose queue overflowed has been emptied, so that +fetch+ may use it again.
      # With no address, all have been.
      def recovered(address = nil)
        servers = router.servers.select { |server| address.nil? || server.address == address }
        raise ArgumentError, "the address must be one of #{undelivered.keys.join(', ')}" if servers.empty?

        servers.each { |server| server.backlog.recovered }
        nil
      end

      private

      def new_invalidation(key, prefix, version, embargo)
        seconds = Leasehold::TimeSpan.check(:embargo, embargo)
        Leasehold::Invalidation.new(key, prefix:, version: Leasehold::SourceVersion.check(version),
                                         embargo_ends: seconds && (Leasehold::TimeSpan.now + seconds))
      end

      def full_prefix(prefix, options)
        raise ArgumentError, "the prefix must be a String, not #{prefix.inspect}" unless prefix.is_a?(String)

        full = namespace_key(prefix, options).b
        raise ArgumentError, 'the prefix is empty: to invalidate every key, use clear' if full.empty?
        return full if normalize_key(prefix + ('.' * 4096), options).b.start_with?(full)

        raise ArgumentError, 'the prefix is too long: Rails replaces the end of a long key with a digest'
      end

      def deliver(method, server, invalidation)
        with_wrapper(nil) do
          failsafe(method, returning: false) do
            server.invalidate(invalidation)
            true
          end
        end
      end
    end
  end
end
