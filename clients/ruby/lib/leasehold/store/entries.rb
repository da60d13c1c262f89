# frozen_string_literal: true

module Leasehold
  module Store
    # Entries, the local cache and events, in the form that this version of Rails gives them.
    module Entries
      RAILS = ActiveSupport::VERSION::STRING.to_f
      # Before 7.1 an entry that cannot be decoded is an error, and not a miss.
      UNDECODABLE = RAILS >= 7.1 ? [ActiveSupport::Cache::DeserializationError].freeze : [].freeze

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

      def entry_for(read, options)
        ActiveSupport::Cache::Entry.new(read.value, **options, version: normalize_version(read.name, options))
      end

      def bytes_from(entry, options)
        (RAILS >= 7.0 ? serialize_entry(entry, **options) : serialize_entry(entry, raw: options[:raw])).to_s
      end

      # Whether the local cache had a value for the read.
      def recall(local, read, options)
        return false unless !options[:force] && (kept = local.read_entry(read.key))

        entry = RAILS >= 7.0 ? entry_from(kept.dup, read.name, options) : kept.dup.tap(&:dup_value!)
        return false if entry.nil? || entry.expired? || entry.mismatched?(normalize_version(read.name, options))

        read.finish(entry.value, :hit)
        true
      end

      # Nil +bytes+ leave the local cache with nothing for the key.
      def write_local(local, key, bytes, options)
        return local.delete_entry(key) unless bytes

        local.write_entry(key, RAILS >= 7.0 ? bytes.dup : deserialize_entry(bytes, raw: options[:raw]))
      end

      def observed?(event) = logger&.debug? || ActiveSupport::Notifications.notifier.listening?(event)

      # What an event calls the key.
      def label_of(read) = RAILS >= 7.2 ? read.key : read.name

      def batch_label_of(read) = RAILS >= 8.0 ? read.key : read.name

      def instrument_batch(operation, keys, options, &)
        RAILS >= 7.1 ? instrument_multi(operation, keys, options, &) : instrument(operation, keys, options, &)
      end

      def block_arguments(name, options)
        RAILS >= 7.1 ? [name, ActiveSupport::Cache::WriteOptions.new(options)] : [name]
      end
    end
  end
end
