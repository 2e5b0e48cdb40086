#!lua
-- Adds pages to the sample of unsure ones, and drops the oldest beyond the limit.
-- ARGV: the key prefix, the limit, the time, then an id and a page for each.
local pages, order = ARGV[1] .. 'unsure', ARGV[1] .. 'unsure-order'
for index = 4, #ARGV, 2 do
  if redis.call('HEXISTS', ARGV[1] .. 'pages', ARGV[index]) == 0 then
    redis.call('HSET', pages, ARGV[index], ARGV[index + 1])
    redis.call('ZADD', order, ARGV[3], ARGV[index])
  end
end
for _ = 1, redis.call('ZCARD', order) - tonumber(ARGV[2]) do
  redis.call('HDEL', pages, redis.call('ZPOPMIN', order)[1])
end
return 1
