# frozen_string_literal: true

module Leasehold
  module Store
    # Runs the block of a +fetch+ or +fetch_multi+, and spends the lease on its result.
    module Filling
      FILL = :leasehold_fill
      KEEP_NOTHING = ['PXAT', 1].freeze

      private

      # Gives the read the block's result, and returns the Load. Nil if an early refresh failed, and the
      # read has the hit instead.
      def run_block(call, read, &)
        note_renewal(read, call.options)
        forget_earlier_reads if call.new_lease?
        call.load(read, &)
      rescue StandardError => e
        raise unless read.refreshing?

        call.release([read])
        read.finish(read.entry&.value, :hit)
        @settings.report(:fetch, RefreshFailed.new("an early refresh failed: #{e.message} (#{e.class})"))
        nil
      end

      # What this request read before the lease was granted may be stale, and must not get into the fill.
      def forget_earlier_reads
        local_cache&.clear
        QueryCache.clear
      end

      # The block fills, and says whether the value was stored.
      def store_result(call, read, load, options, &)
        skipped = read.value.nil? && options[:skip_nil]
        stored = skipped ? pass_on_nil(call, read, load, options) : try_fill(call, read, options, &)
        stored ? @renewals.delete(read.key) : note_counter_ttl(read, options)
        local_cache&.then { |local| write_local(local, read.key, stored ? read.bytes : nil, options) }
      end

      def try_fill(call, read, options)
        call.release([read]) if options[:unless_exist] && read.unusable_value?
        return true if read.token && yield

        drop(read) if options[:force] && !options[:unless_exist]
        false
      end

      # A fetch still goes through +write+, for its event and for whatever wraps it.
      def through_write(read, options, &fill)
        outer = Thread.current[FILL]
        Thread.current[FILL] = [self, normalize_key(read.name, options), fill]
        write(read.name, read.value, options)
      ensure
        Thread.current[FILL] = outer
      end

      def write_entry(key, entry, **options)
        store, expected, fill = Thread.current[FILL]
        return super unless equal?(store) && key == expected

        Thread.current[FILL] = nil
        fill.call(entry, options)
      end

      def store_entry(call, read, load, entry, options)
        bytes = bytes_from(entry, options)
        ttl = FetchOptions.new(options).ttl
        return send_fill(call, read, load, bytes, []) unless ttl

        stored = send_fill(call, read, load, bytes, ttl.positive? ? ['PX', TimeSpan.milliseconds(ttl)] : KEEP_NOTHING)
        add_missing_ttl(read, ttl) if !stored && ttl.positive? && options[:raw] && read.value.is_a?(Integer)
        stored && ttl.positive?
      end

      # Those who wait get the nil, unless it is raw and they would take it for an empty string. A forced
      # fetch leaves the old value, as it does in Rails.
      def pass_on_nil(call, read, load, options)
        call.release([read]) if options[:raw] || (options[:force] && read.value_present?)
        send_fill(call, read, load, bytes_from(entry_for(read, options), options), KEEP_NOTHING) if read.token
        false
      end

      def send_fill(call, read, load, bytes, expiry)
        read.finish(read.value, load.origin, bytes) if load.meets_floor?
        version = load.source_version ? ['VERSION', load.source_version] : []
        call.fill(read, ['LEASE.SET', read.key, read.token, bytes, *expiry, *version])
      end

      # A forced fetch must not leave the old value behind.
      def drop(read)
        read.server.drop(read.key)
      rescue Redis::BaseError => e
        @settings.report(:fetch, e)
      end

      # For race_condition_ttl Rails writes the old value back with a later expiry, which could undo a
      # delete. Here the later expiry is only noted, for this process's plain reads.
      def note_renewal(read, fetch_options)
        entry = read.entry
        seconds = fetch_options.race_condition_ttl
        return unless entry&.expired? && seconds.positive? && fetch_options.may_serve_expired?(entry)

        @renewals[read.key] = [entry.expires_at, Time.now.to_f + seconds]
      end
    end
  end
end
