# frozen_string_literal: true

module Leasehold
  module Store
    # Entries, the local cache and events, in the form that this version of Rails gives them.
    module Entries
      RAILS = ActiveSupport::VERSION::STRING.to_f
      # Before 7.1 an entry that cannot be decoded is an error, and not a miss.
      UNDECODABLE = RAILS >= 7.1 ? [ActiveSupport::Cache::DeserializationError].freeze : [].freeze
      HIT_EVENTS = { read: 'cache_read.active_support', fetch_hit: 'cache_fetch_hit.active_support' }.freeze

      private

      # Nil if it cannot be decoded, or is of another version.
      def entry_from(bytes, name, options)
        entry = deserialize_entry(bytes, raw: options[:raw])
        return if entry.nil? || entry.mismatched?(entry.version && normalize_version(name, options))

        entry.value if RAILS >= 7.1
        entry
      rescue *UNDECODABLE
        nil
      end

      def usable_entry(bytes, name, options)
        entry = bytes && entry_from(bytes, name, options)
        entry unless entry.nil? || entry.expired?
      end

      def entry_for(read, options)
        ActiveSupport::Cache::Entry.new(read.value, **options, version: normalize_version(read.name, options))
      end

      def bytes_from(entry, options)
        (RAILS >= 7.0 ? serialize_entry(entry, **options) : serialize_entry(entry, raw: options[:raw])).to_s
      end

      # A usable entry, or nil. Before 7.0 the local cache holds entries, and from then on bytes.
      def read_local(local, name, key, options, payload)
        return unless (kept = local.read_entry(key))

        entry = RAILS >= 7.0 ? usable_entry(kept.dup, name, options) : usable_copy(kept, name, options)
        payload[:store] = local.class.name if entry
        entry
      end

      def usable_copy(entry, name, options)
        return if entry.expired? || entry.mismatched?(entry.version && normalize_version(name, options))

        entry.dup.tap(&:dup_value!)
      end

      # Nil +bytes+ leave the local cache with nothing for the key. +entry+ saves decoding them.
      def write_local(local, key, bytes, options, entry = nil)
        return local.delete_entry(key) unless bytes

        local.write_entry(key, RAILS >= 7.0 ? bytes.dup : entry.dup || deserialize_entry(bytes, raw: options[:raw]))
      end

      # The events of a hit are not built if nobody listens, which pays for what this store adds to it.
      def instrument(operation, key, options = nil)
        event = HIT_EVENTS[operation]
        return super if !event || ActiveSupport::Notifications.notifier.listening?(event) || logger&.debug?

        yield({})
      end

      # What an event calls the key.
      def event_key(name, key) = RAILS >= 7.2 ? key : name

      def batch_event_key(name, key) = RAILS >= 8.0 ? key : name

      def batch_event_keys(keys_by_name) = RAILS >= 8.0 ? keys_by_name.values : keys_by_name.keys

      def instrument_batch(operation, keys, options, &)
        RAILS >= 7.1 ? instrument_multi(operation, keys, options, &) : instrument(operation, keys, options, &)
      end

      def block_arguments(name, options)
        RAILS >= 7.1 ? [name, ActiveSupport::Cache::WriteOptions.new(options)] : [name]
      end
    end
  end
end
