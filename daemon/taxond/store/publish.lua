#!lua flags=allow-oom
-- Switches to a model whose pieces are all uploaded, if its maker still holds the lease and none came in between.
-- ARGV: the key prefix, the holder, the epoch, the manifest that it replaces, the upload's key, its pieces, the manifest.
local prefix, upload = ARGV[1], ARGV[5]
if redis.call('GET', prefix .. 'lease') ~= ARGV[2]
    or redis.call('HGET', prefix .. 'meta', 'epoch') ~= ARGV[3]
    or (redis.call('GET', prefix .. 'manifest') or '') ~= ARGV[4]
    or redis.call('LLEN', upload) ~= tonumber(ARGV[6]) then
  redis.call('UNLINK', upload)
  return 0
end
redis.call('UNLINK', prefix .. 'model')
redis.call('PERSIST', upload)
redis.call('RENAME', upload, prefix .. 'model')
redis.call('SET', prefix .. 'manifest', ARGV[7])
return 1
