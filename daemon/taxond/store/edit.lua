#!lua
-- Replaces the taxonomy, unless it has changed since it was read.
-- ARGV: the key prefix, the epoch, the number of edits and of grown nodes that were seen, and the new taxonomy.
local prefix = ARGV[1]
local state = redis.call('HMGET', prefix .. 'meta', 'epoch', 'edits', 'grown')
if state[1] ~= ARGV[2] or (state[2] or '0') ~= ARGV[3] or (state[3] or '0') ~= ARGV[4] then return 0 end
redis.call('SET', prefix .. 'taxonomy', ARGV[5])
redis.call('UNLINK', prefix .. 'grown')
redis.call('HSET', prefix .. 'meta', 'edits', ARGV[3] + 1, 'grown', 0)
return 1
