# frozen_string_literal: true

require_relative 'active_support/cache/leasehold_store'
