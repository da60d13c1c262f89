inherit_from: ../redis_clients/.rubocop.yml
