#!lua
-- Replaces the taxonomy, unless it has changed since it was read.
-- ARGV: the key prefix, the epoch, the number of edits and of grown nodes that were seen, and the key that
-- the new taxonomy was uploaded to. Passing it through Lua would hold Redis several times as long.
local prefix, upload = ARGV[1], ARGV[5]
local state = redis.call('HMGET', prefix .. 'meta', 'epoch', 'edits', 'grown')
if state[1] ~= ARGV[2] or (state[2] or '0') ~= ARGV[3] or (state[3] or '0') ~= ARGV[4]
    or redis.call('EXISTS', upload) == 0 then
  redis.call('UNLINK', upload)
  return 0
end
redis.call('PERSIST', upload)
redis.call('RENAME', upload, prefix .. 'taxonomy')
redis.call('UNLINK', prefix .. 'grown')
redis.call('HSET', prefix .. 'meta', 'edits', ARGV[3] + 1, 'grown', 0)
return 1
