#!lua flags=allow-oom
-- Replaces the first entries of a node's counts with their sum. Entries added since they were read are kept.
-- ARGV: the key prefix, the node, how many entries were read, the SHA-1 of the first and the last, and the sum.
local prefix, node, read, sum = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[6]
local key, meta = prefix .. 'counts:' .. node, prefix .. 'meta'
if read > 0 then
  local first, last = redis.call('LINDEX', key, 0), redis.call('LINDEX', key, read - 1)
  if not last or redis.sha1hex(first) ~= ARGV[4] or redis.sha1hex(last) ~= ARGV[5] then return 0 end
end
redis.call('HINCRBY', meta, 'begun', 1)
redis.call('LTRIM', key, read, -1)
if #sum > 0 then
  redis.call('LPUSH', key, sum)
  redis.call('HSET', prefix .. 'headroom', node, #sum)
else
  redis.call('HDEL', prefix .. 'headroom', node)
end
redis.call('SREM', prefix .. 'to-compact', node)
redis.call('HSET', meta, 'ended', (redis.call('HGET', meta, 'ended') or 0) + 1)
return 1
