<?php

// Laravel's Redis cache store. Usage: laravel.php URL [add|lock|tags]

use Illuminate\Cache\RedisStore;
use Illuminate\Cache\Repository;
use Illuminate\Redis\RedisManager;

require 'Illuminate/Cache/autoload.php';
require 'Illuminate/Redis/autoload.php';
require __DIR__ . '/expect.php';

$redis = new RedisManager(null, 'phpredis', ['default' => ['url' => $argv[1]]]);
$cache = new Repository(new RedisStore($redis, 'shop'));

switch ($argv[2] ?? '') {
    case 'add':
        expect([true, false], [$cache->add('new', 1, 100), $cache->add('new', 2, 100)]);
        break;
    case 'lock':
        $lock = $cache->lock('job', 100);
        expect([true, true], [$lock->get(), $lock->release()]);
        break;
    case 'tags':
        $cache->tags('fruit')->put('apple', 1, 100);
        $cache->tags('fruit')->flush();
        expect([null, []], [$cache->tags('fruit')->get('apple'), $redis->keys('*apple')]);
        break;
    default:
        $rows = ['row' => ['id' => 7], 'large' => random_bytes(300000)];
        expect(true, $cache->putMany($rows, 100));
        expect($rows + ['none' => null], $cache->many(['row', 'large', 'none']));
        expect('first', $cache->remember('page', 100, fn () => 'first'));
        expect('first', $cache->rememberForever('page', fn () => 'second'));
        expect(true, $cache->forever('count', 1));
        expect([6, -3], [$cache->increment('count', 5), $cache->decrement('count', 9)]);
        expect(['first', false], [$cache->pull('page'), $cache->has('page')]);
        expect([true, false], [$cache->forget('row'), $cache->forget('row')]);
}
expect(true, $cache->flush());
echo "done\n";
