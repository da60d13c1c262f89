# frozen_string_literal: true

module Leasehold
  module Store
    # +fetch+, with leases.
    module Fetching
      # A plain hit builds no ReadCall.
      def fetch(name, options = nil, &block)
        return super unless block_given?

        call = read = _ = nil # An assignment to _ is Steep's cast.
        key = normalize_key(name, options = merged_options(options))
        found = instrument_read(name, key, options) do |payload|
          plain_hit(name, key, options, payload) do |outcome|
            call = ReadCall.new(options, @settings)
            read = new_read(call, name, key, options)
            call.miss?(read, outcome) ? nil : accept(read, options)
          end
        end
        found ? hit(name, options, found, read&.origin || :hit) : generate(call, read, options.dup, &(_ = block))
      ensure
        call&.close
      end

      private

      # Around a block that returns nil for a miss.
      def instrument_read(name, key, options)
        return yield({}) if options[:force] && Entries::RAILS >= 7.1

        instrument(:read, event_key(name, key), options) do |payload|
          found = yield(payload)
          payload[:super_operation] = :fetch
          payload[:hit] = !found.nil?
          found
        end
      end

      # The entry, if it can be used as it is. Otherwise the block decides, given what the server said.
      def plain_hit(name, key, options, payload)
        return yield(nil) if options[:force]

        local = local_cache
        entry = local && read_local(local, name, key, options, payload)
        return entry if entry

        outcome = router.server_for(key).outcome_of(FetchOptions.first_command(key, options))
        bytes = bytes_of_plain_hit(outcome)
        return yield(outcome) unless (entry = usable_entry(bytes, name, options))

        write_local(local, key, bytes, options, entry) if local
        entry
      end

      def bytes_of_plain_hit(outcome)
        outcome[1] if outcome.is_a?(Array) && outcome[0] == 'hit' && !outcome[2]
      end

      def new_read(call, name, key, options)
        Read.new(name, key, router.server_for(key), call.options) { |bytes| entry_from(bytes, name, options) }
      end

      # For a value that another caller loaded, or a stale one.
      def accept(read, options)
        note_counter_ttl(read, options)
        local = local_cache
        write_local(local, read.key, read.bytes, options) if local && !(read.value.nil? && options[:skip_nil])
        read
      end

      def hit(name, options, found, origin)
        instrument(:fetch_hit, name, options) { |payload| payload[:origin] = origin }
        found.value
      end

      def generate(call, read, options)
        load = run_block(call, read) do |running|
          instrument(:generate, event_key(read.name, read.key), options) do |payload|
            yield(*block_arguments(read.name, options)).tap { payload[:origin] = running.origin }
          end
        end
        return hit(read.name, options, read, :hit) unless load

        store_result(call, read, load, options) do
          through_write(read, options) { |entry, final| store_entry(call, read, load, entry, final) }
        end
        read.value
      end
    end
  end
end
