# frozen_string_literal: true

module Leasehold
  module Store
    # <tt>fetch(key, raw: true, expires_in: 60) { 0 }</tt> starts a counter. If that fill is not
    # stored, +increment+ makes the key, and a rate limit without its expiry would never end.
    module Counters
      def increment(name, amount = 1, options = nil, **keywords)
        counting(name, { **options.to_h, **keywords }) { |merged| super(name, amount, **merged) }
      end

      def decrement(name, amount = 1, options = nil, **keywords)
        counting(name, { **options.to_h, **keywords }) { |merged| super(name, amount, **merged) }
      end

      private

      def counting(name, options)
        key = normalize_key(name, merged_options(options))
        ttl = @counter_ttls.delete(key)
        options = options.merge(expires_in: ttl) if ttl && !options[:expires_in] && !options[:expires_at]
        after_replay(-> { [key] }) { yield options }
      end

      # For the increment that follows in this process. Rails applies it only to a key with no expiry.
      def note_counter_ttl(read, options)
        return unless options[:raw] && read.origin != :hit && options[:expires_in].to_f.positive?

        @counter_ttls[read.key] = options[:expires_in].to_f.ceil
      end

      # For an increment that came first, from anywhere.
      def add_missing_ttl(read, ttl)
        read.server.ask(['PEXPIRE', read.key, TimeSpan.milliseconds(ttl), 'NX'])
      rescue Redis::BaseError => e
        @settings.report(:fetch, e)
      end
    end
  end
end
