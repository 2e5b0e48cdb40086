#!lua flags=no-writes
-- The entries of the change log after a revision, or nil if the log no longer has them all.
local prefix, since = ARGV[1], tonumber(ARGV[2])
local behind = (tonumber(redis.call('HGET', prefix .. 'meta', 'revision')) or 0) - since
if behind == 0 then return {} end
if behind < 0 or behind > redis.call('LLEN', prefix .. 'changes') then return false end
return redis.call('LRANGE', prefix .. 'changes', -behind, -1)
