# frozen_string_literal: true

module Leasehold
  module Store
    # +fetch_multi+. It reads with MGET, and asks for leases on the keys that this does not settle.
    module Batches
      def fetch_multi(*names, &block)
        options = merged_options(names.extract_options!)
        return super(*names, options) if !block || names.empty?

        call = ReadCall.new(options, @settings)
        keys = names.index_with { |name| normalize_key(name, options) }
        written = {}
        values = instrument_read_multi(keys, options) do |payload|
          read_batch(call, keys, options, payload) { |read| load_one(call, read, options, written, &block) }
        end
        # Each was filled as soon as it was loaded, for the sake of those who waited for it.
        instrument_batch(:write_multi, written, options) { nil } if written.any?
        values
      ensure
        call&.close
      end

      private

      def instrument_read_multi(keys, options)
        instrument_batch(:read_multi, batch_event_keys(keys), options) do |payload|
          payload[:super_operation] = :fetch_multi
          yield payload
        end
      end

      # +keys+ are by name, as the result is. The block loads a read.
      def read_batch(call, keys, options, payload)
        values, missing = plain_hits(call, keys, options)
        return values.tap { payload.merge!(hits: batch_event_keys(keys), origins: {}) } if missing.empty?

        reads = add_reads(call, missing, options)
        loaded = {}
        while (read = call.next_load)
          loaded[read.key] = true
          yield read
        end
        reads.each_value { |other| note_counter_ttl(other, options) unless loaded[other.key] }
        describe_batch(payload, keys, loaded, reads)
        missing.each { |name, key| values[name] = reads.fetch(key).value }
        values
      end

      # The values of all the names, in order and nil if not found, and the keys of those not found.
      def plain_hits(call, keys, options)
        return [keys.transform_values { nil }, keys] if options[:force]

        entries = local_entries(keys, options)
        cached = options[:refresh_within] ? {} : read_cached(call, keys, entries)
        missing = {}
        values = keys.to_h do |name, key|
          entry = (entries[name] unless entries.empty?) || usable_entry(cached[key], name, options)
          missing[name] = key unless entry
          [name, entry&.value]
        end
        [values, missing]
      end

      def read_cached(call, keys, local_entries)
        keys = keys.except(*local_entries.keys) unless local_entries.empty?
        router.read_many(keys.values) { |server, error| call.skip(server, error) }
      end

      def local_entries(keys, options)
        return {} unless (local = local_cache)

        keys.each_with_object({}) do |(name, key), entries|
          entry = read_local(local, name, key, options, {})
          entries[name] = entry if entry
        end
      end

      # By key, since names may differ and still spell one key.
      def add_reads(call, keys, options)
        keys.each_with_object({}) do |(name, key), reads|
          reads[key] ||= new_read(call, name, key, options).tap { |read| call.add(read) }
        end
      end

      def load_one(call, read, options, written)
        return unless (load = run_block(call, read) { yield read.name })

        store_result(call, read, load, options) do
          written[batch_event_key(read.name, read.key)] = read.value
          store_entry(call, read, load, entry_for(read, options), options)
        end
      end

      def describe_batch(payload, keys, loaded, reads)
        payload[:hits] = batch_event_keys(keys.reject { |_, key| loaded[key] })
        others = reads.values.reject { |read| read.origin == :hit }
        payload[:origins] = others.to_h { |read| [batch_event_key(read.name, read.key), read.origin] }
      end
    end
  end
end
