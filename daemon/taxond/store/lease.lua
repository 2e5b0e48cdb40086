#!lua flags=allow-oom
-- Takes or renews the refresher's lease for this many milliseconds. With 0, gives it up.
local key, holder, milliseconds = ARGV[1] .. 'lease', ARGV[2], tonumber(ARGV[3])
local current = redis.call('GET', key)
if current and current ~= holder then return 0 end
if milliseconds == 0 then redis.call('DEL', key) else redis.call('SET', key, holder, 'PX', milliseconds) end
return 1
