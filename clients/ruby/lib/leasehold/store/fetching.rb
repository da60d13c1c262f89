# frozen_string_literal: true

module Leasehold
  module Store
    # +fetch+ and +fetch_multi+, with leases.
    module Fetching
      EVENT = 'fetch.leasehold'

      def fetch(name, options = nil, &block)
        return super unless block

        options = merged_options(options)
        call = ReadCall.new(terms = Terms.new(options), @settings)
        read = new_read(name, terms, options)
        if look_up(call, read, options)
          generate(call, read, options.dup, &block)
        else
          instrument(:fetch_hit, name, options) { nil }
        end
        conclude(read, options)
      ensure
        call&.close
      end

      def fetch_multi(*names, &block)
        return super unless block

        options = merged_options(names.extract_options!)
        return {} if names.empty?

        call = ReadCall.new(terms = Terms.new(options), @settings)
        reads = names.index_with { |name| new_read(name, terms, options) }
        # Names may differ and still spell one key.
        distinct = reads.values.uniq(&:key).index_by(&:key)
        read_batch(call, names.map { |name| reads[name] }, distinct.values, options, &block)
        distinct.each_value { |read| conclude(read, options) }
        reads.transform_values { |read| distinct[read.key].value }
      ensure
        call&.close
      end

      private

      def new_read(name, terms, options)
        key = normalize_key(name, options)
        Read.new(name, key, fleet.server_for(key), terms) { |bytes| entry_from(bytes, name, options) }
      end

      # Whether the block must run.
      def look_up(call, read, options)
        return ask(call, read, options, {}) if options[:force] && Entries::RAILS >= 7.1

        instrument(:read, label_of(read), options) do |payload|
          payload[:super_operation] = :fetch
          missed = ask(call, read, options, payload)
          payload[:hit] = !missed
          missed
        end
      end

      def ask(call, read, options, payload)
        if (local = local_cache) && recall(local, read, options)
          payload[:store] = local.class.name
          return false
        end

        call.add(read)
        return true if call.next_load

        remember(local, read.key, read.bytes, options) if local && !(read.value.nil? && options[:skip_nil])
        false
      end

      def generate(call, read, options)
        label = label_of(read)
        load_and_fill(call, read, options, ->(settled, &fill) { instrument(:write, label, settled, &fill) }) do
          instrument(:generate, label, options) { yield(*block_arguments(read.name, options)) }
        end
      end

      def read_batch(call, named, reads, options, &)
        written = {}
        instrument_batch(:read_multi, named.map { |read| label_of(read) }, options) do |payload|
          local = local_cache
          reads.each { |read| call.add(read) unless local && recall(local, read, options) }
          payload[:hits] = (reads - load_batch(call, written, options, &)).map { |read| label_of(read) }
          payload[:super_operation] = :fetch_multi
        end
        # Each was filled as soon as it was loaded, for the sake of those who waited for it.
        instrument_batch(:write_multi, written, options) { nil } if written.any?
      end

      # Returns the reads whose blocks ran.
      def load_batch(call, written, options)
        loaded = []
        while (read = call.next_load)
          loaded << read
          writing = ->(_, &fill) { fill.call.tap { written[label_of(read)] = read.value } }
          load_and_fill(call, read, options, writing) { yield read.name }
        end
        loaded
      end

      def conclude(read, options)
        expect_counter(read, options) if options[:raw]
        if ActiveSupport::Notifications.notifier.listening?(EVENT)
          ActiveSupport::Notifications.instrument(EVENT, name: read.name, key: read.key, origin: read.origin,
                                                         server: read.server.address)
        end
        read.value
      end
    end
  end
end
