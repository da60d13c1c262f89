<?php

// Symfony's RedisAdapter, alone and under TagAwareAdapter. Usage: symfony.php URL [redis-tags]

use Symfony\Component\Cache\Adapter\RedisAdapter;
use Symfony\Component\Cache\Adapter\RedisTagAwareAdapter;
use Symfony\Component\Cache\Adapter\TagAwareAdapter;

require 'Symfony/Component/Cache/autoload.php';
require __DIR__ . '/expect.php';

$redis = RedisAdapter::createConnection($argv[1]);
$cache = new RedisAdapter($redis, 'shop');
$values = fn (array $keys) => array_map(
    fn ($item) => $item->get(),
    iterator_to_array($cache->getItems($keys))
);

$rows = ['row' => ['id' => 7], 'large' => random_bytes(300000), 'count' => 1];
foreach ($rows as $key => $value) {
    $cache->saveDeferred($cache->getItem($key)->set($value)->expiresAfter(100));
}
expect(true, $cache->commit());
expect($rows + ['none' => null], $values([...array_keys($rows), 'none']));
expect(true, $redis->ttl('shop:row') > 50);
expect('first', $cache->get('page', fn () => 'first'));
expect('first', $cache->get('page', fn () => 'second'));
expect([true, false], [$cache->hasItem('page'), $cache->hasItem('none')]);
expect(true, $cache->delete('page') && $cache->deleteItems(['large', 'none']));
expect(['count' => 1, 'page' => null, 'large' => null], $values(['count', 'page', 'large']));

$tagged = isset($argv[2])
    ? new RedisTagAwareAdapter($redis, 'tagged')
    : new TagAwareAdapter(new RedisAdapter($redis, 'tagged'));
foreach (['apple' => 'fruit', 'leek' => 'vegetable'] as $key => $tag) {
    expect(true, $tagged->save($tagged->getItem($key)->set(1)->tag($tag)));
}
expect(true, $tagged->invalidateTags(['fruit']));
expect([false, true], [$tagged->hasItem('apple'), $tagged->hasItem('leek')]);

foreach (range(1, 2500) as $number) {
    $cache->saveDeferred($cache->getItem("view.$number")->set($number));
}
expect(true, $cache->commit() && $cache->clear('view.'));
expect([[], true], [$redis->keys('shop:view.*'), $cache->hasItem('row')]);
expect(true, $cache->clear());
expect([false, true], [$cache->hasItem('row'), $tagged->hasItem('leek')]);
expect(true, (new RedisAdapter($redis))->clear());
echo "done\n";
