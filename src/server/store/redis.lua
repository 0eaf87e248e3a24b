-- Implements each job store operation as one atomic script call. redis_backend.c builds ARGV.
-- A job is a hash, whose fields "brief" and "keeps_brief" hold the payload and its retention flag.
-- An unfinished job also has an entry in a stream, and the age of a worker's lease is that entry's
-- idle time in the consumer group.
local STREAM, GROUP = "proctor:queue", "workers"
local JOB_PREFIX, BUNDLE_PREFIX = "proctor:job:", "proctor:assignment:"
local ABSENT, QUEUED, RUNNING, DONE = 0, 1, 2, 3
local BUNDLE_TTL_MS = 30 * 24 * 3600 * 1000
local operation, consumer, bundle = ARGV[1], ARGV[2], ARGV[7]
local lease_ms, retention_ms, queue_limit, count = ARGV[3], ARGV[4], tonumber(ARGV[5]), ARGV[6]
local clock = redis.call("TIME")
local now_ms = clock[1] .. string.format("%03d", math.floor(clock[2] / 1000))

local jobs = {}
for index = 8, #ARGV, 8 do
  jobs[#jobs + 1] = {
    id = ARGV[index], key = JOB_PREFIX .. ARGV[index], kind = ARGV[index + 1],
    fingerprint = ARGV[index + 2], payload = ARGV[index + 3], bundle_id = ARGV[index + 4],
    result = ARGV[index + 5], retains_payload = ARGV[index + 6], created_ms = ARGV[index + 7],
  }
end

-- Returns `was_modified` followed by the columns of job `id`. The row includes the payload if the
-- job retains it or `needs_payload` is true.
local function read_row(id, was_modified, needs_payload)
  local key = JOB_PREFIX .. id
  local columns = redis.call("HMGET", key, "state", "kind", "fingerprint", "keeps_brief", "bundle",
    "result", "attempts", "created", "finished")
  columns[4] = (needs_payload or columns[4] == "1") and redis.call("HGET", key, "brief")
  return { was_modified and 1 or 0, id, unpack(columns) }
end

-- Returns a row that has only `state` and the current time, without reading the job.
local function make_state_row(id, was_modified, state)
  return { was_modified and 1 or 0, id, tostring(state), "", "", "", "", "", "", "", now_ms }
end

local function delete_stream_entry(entry_id)
  redis.call("XACK", STREAM, GROUP, entry_id)
  redis.call("XDEL", STREAM, entry_id)
end

-- Removes `job` from the stream. Returns false if it was not in the stream.
local function dequeue_job(job)
  local entry_id = redis.call("HGET", job.key, "entry")
  if not entry_id then return false end
  delete_stream_entry(entry_id)
  redis.call("HDEL", job.key, "entry")
  return true
end

local function store_result(job)
  redis.call("HSET", job.key, "state", DONE, "result", job.result, "finished", now_ms)
  if redis.call("HGET", job.key, "keeps_brief") ~= "1" then redis.call("HDEL", job.key, "brief") end
  redis.call("PEXPIRE", job.key, retention_ms)
end

local function add_job(job)
  if redis.call("EXISTS", job.key) == 1 then return read_row(job.id, job.fingerprint == "") end
  redis.call("HSET", job.key, "state", QUEUED, "kind", job.kind, "fingerprint", job.fingerprint,
    "brief", job.payload, "bundle", job.bundle_id, "keeps_brief", job.retains_payload,
    "created", job.created_ms)
  if job.result ~= "" then
    store_result(job)
    return make_state_row(job.id, true, DONE)
  end
  redis.call("HSET", job.key, "entry", redis.call("XADD", STREAM, "*", "job", job.id))
  return read_row(job.id, true)
end

local function get_job(job) return read_row(job.id) end

local function renew_lease(job)
  local entry_id = redis.call("HGET", job.key, "entry")
  if entry_id then redis.call("XCLAIM", STREAM, GROUP, consumer, 0, entry_id, "JUSTID") end
  return make_state_row(job.id, false, entry_id and RUNNING or ABSENT)
end

local function finish_job(job)
  local is_first_result = dequeue_job(job)
  if is_first_result then store_result(job) end
  return make_state_row(job.id, is_first_result, DONE)
end

local function remove_job(job)
  local row = read_row(job.id, redis.call("EXISTS", job.key) == 1)
  dequeue_job(job)
  redis.call("DEL", job.key)
  return row
end

local function find_expired_lease()
  return redis.call("XPENDING", STREAM, GROUP, "IDLE", lease_ms, "-", "+", 1)[1]
end

local function claim_jobs()
  local expired = find_expired_lease()
  local entries = expired and redis.call("XCLAIM", STREAM, GROUP, consumer, 0, expired[1])
  if not expired then
    local unread = redis.call("XREADGROUP", "GROUP", GROUP, consumer, "COUNT", count, "STREAMS", STREAM, ">")
    entries = unread and unread[1][2] or {}
  end
  local rows = {}
  for _, entry in ipairs(entries) do
    local id = entry[2][2]
    if redis.call("HEXISTS", JOB_PREFIX .. id, "entry") == 1 then
      redis.call("HSET", JOB_PREFIX .. id, "state", RUNNING)
      redis.call("HINCRBY", JOB_PREFIX .. id, "attempts", 1)
      rows[#rows + 1] = read_row(id, true, true)
    else
      delete_stream_entry(entry[1])
    end
  end
  return rows
end

-- Returns "FULL" if the queue has no capacity for `jobs`, "BUNDLE" if the caller must repeat the
-- call with the bundle of `first_job`, and nil if the jobs can be added.
local function check_add_preconditions(first_job)
  if first_job.result ~= "" or redis.call("EXISTS", first_job.key) == 1 then return nil end
  if redis.call("XLEN", STREAM) + #jobs > queue_limit then return "FULL" end
  if first_job.bundle_id == "" then return nil end
  local key = BUNDLE_PREFIX .. first_job.bundle_id
  if bundle ~= "" then redis.call("SET", key, bundle) end
  return redis.call("PEXPIRE", key, BUNDLE_TTL_MS) == 0 and "BUNDLE" or nil
end

if operation == "open" then
  redis.call("SETNX", "proctor:version", count)
  redis.pcall("XGROUP", "CREATE", STREAM, GROUP, 0, "MKSTREAM")
  find_expired_lease() -- This call fails at startup on Redis older than 6.2.
  return tonumber(redis.call("GET", "proctor:version"))
end
if operation == "claim" then return claim_jobs() end
-- Redis deletes expired keys itself, so a purge only counts the unfinished jobs.
if operation == "purge" then return redis.call("XLEN", STREAM) end
if operation == "fetch_bundle" then return redis.call("GET", BUNDLE_PREFIX .. jobs[1].bundle_id) end
local rejection = operation == "add" and check_add_preconditions(jobs[1])
if rejection then return redis.status_reply(rejection) end
local per_job_operations = {
  add = add_job, get = get_job, renew = renew_lease, finish = finish_job, remove = remove_job,
}
local rows = {}
for index, job in ipairs(jobs) do rows[index] = per_job_operations[operation](job) end
return rows
