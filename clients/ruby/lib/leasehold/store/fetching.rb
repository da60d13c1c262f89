# frozen_string_literal: true

module Leasehold
  module Store
    # +fetch+, with leases.
    module Fetching
      READ = 'cache_read.active_support'
      HIT = 'cache_fetch_hit.active_support'
      ORIGIN = 'fetch.leasehold'

      # Most calls are hits that nobody watches. They end here, before anything is built for a miss.
      def fetch(name, options = nil, &)
        return super unless block_given?

        options = merged_options(options)
        key = normalize_key(name, options)
        local = local_cache
        outcome = router.server_for(key).outcome_of(FetchOptions.first_command(key, options)) if quiet?(key, options, local)
        bytes = outright_hit(outcome)
        entry = bytes && entry_from(bytes, name, options)
        return read_through(name, key, options, outcome, &) if !entry || entry.expired?

        write_local(local, key, bytes, options) if local
        entry.value
      end

      private

      def quiet?(key, options, local)
        return false if options[:force] || local&.read_entry(key) || logger&.debug?

        notifier = ActiveSupport::Notifications.notifier
        !(notifier.listening?(READ) || notifier.listening?(HIT) || notifier.listening?(ORIGIN))
      end

      # The bytes of a hit that came with no token.
      def outright_hit(outcome)
        outcome[1] if outcome.is_a?(Array) && outcome[0] == 'hit' && !outcome[2]
      end

      def new_read(name, key, fetch_options, options)
        Read.new(name, key, router.server_for(key), fetch_options) { |bytes| entry_from(bytes, name, options) }
      end

      def read_through(name, key, options, outcome, &)
        call = ReadCall.new(fetch_options = FetchOptions.new(options), @settings)
        read = new_read(name, key, fetch_options, options)
        if announce_read(read, options) { |payload| miss?(call, read, options, outcome, payload) }
          generate(call, read, options.dup, &)
        elsif observed?(HIT)
          instrument(:fetch_hit, read.name, options) { nil }
        end
        conclude(read, options)
      ensure
        call&.close
      end

      # Around a block that says whether the read missed.
      def announce_read(read, options)
        return yield({}) if !observed?(READ) || (options[:force] && Entries::RAILS >= 7.1)

        instrument(:read, label_of(read), options) do |payload|
          payload[:super_operation] = :fetch
          yield(payload).tap { |missed| payload[:hit] = !missed }
        end
      end

      def miss?(call, read, options, outcome, payload)
        if (local = local_cache) && recall(local, read, options)
          payload[:store] = local.class.name
          return false
        end
        return true if call.miss?(read, outcome)

        write_local(local, read.key, read.bytes, options) if local && !(read.value.nil? && options[:skip_nil])
        false
      end

      def generate(call, read, options)
        load_and_fill(call, read, options, ->(&fill) { through_write(read, options, &fill) }) do
          instrument(:generate, label_of(read), options) { yield(*block_arguments(read.name, options)) }
        end
      end

      def conclude(read, options)
        note_counter_ttl(read, options) if options[:raw]
        if ActiveSupport::Notifications.notifier.listening?(ORIGIN)
          ActiveSupport::Notifications.instrument(ORIGIN, name: read.name, key: read.key, origin: read.origin,
                                                          server: read.server.address)
        end
        read.value
      end
    end
  end
end
