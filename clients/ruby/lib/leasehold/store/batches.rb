# frozen_string_literal: true

module Leasehold
  module Store
    # +fetch_multi+, with leases.
    module Batches
      def fetch_multi(*names, &block)
        return super if !block || names.dup.tap(&:extract_options!).empty?

        options = merged_options(names.extract_options!)
        call = ReadCall.new(fetch_options = FetchOptions.new(options), @settings)
        reads = reads_by_name(names, fetch_options, options)
        read_batch(call, reads.values.uniq, options, &block)
        reads.transform_values(&:value)
      ensure
        call&.close
      end

      private

      # Names may differ and still spell one key.
      def reads_by_name(names, fetch_options, options)
        by_key = {}
        names.index_with do |name|
          key = normalize_key(name, options)
          by_key[key] ||= new_read(name, key, fetch_options, options)
        end
      end

      def read_batch(call, reads, options, &block)
        written = {}
        instrument_batch(:read_multi, reads.map { |read| batch_label_of(read) }, options) do |payload|
          local = local_cache
          reads.each { |read| call.add(read) unless local && recall(local, read, options) }
          payload[:hits] = (reads - load_batch(call, written, options, &block)).map { |read| batch_label_of(read) }
          payload[:super_operation] = :fetch_multi
        end
        # Each was filled as soon as it was loaded, for the sake of those who waited for it.
        instrument_batch(:write_multi, written, options) { nil } if written.any?
        reads.each { |read| conclude(read, options) }
      end

      # Returns the reads whose blocks ran.
      def load_batch(call, written, options)
        loaded = []
        while (read = call.next_load)
          loaded << read
          writing = lambda do |&fill|
            written[batch_label_of(read)] = read.value
            fill.call(entry_for(read, options), options)
          end
          load_and_fill(call, read, options, writing) { yield read.name }
        end
        loaded
      end
    end
  end
end
