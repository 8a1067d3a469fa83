-- A fleet's wasted memory by job and by user, from the files of `taskmeter export`:
--
--     TASKMETER_EXPORTS=hdfs:///taskmeter spark-sql -f waste.sql
--
-- The figures are those of `taskmeter report --by job` and `--by user`.

CREATE OR REPLACE TEMPORARY VIEW exported (
    host STRING, boot_id STRING, root_pid BIGINT, root_start_ns BIGINT, stored_time STRING,
    application_id STRING, job_id STRING, job_key STRING, job_name STRING, `user` STRING,
    wall_ns BIGINT, cpu_ns BIGINT, peak_memory_bytes BIGINT,
    granted_mb BIGINT, estimated_grant_mb BIGINT, configured_mb BIGINT
) USING json OPTIONS (path '${env:TASKMETER_EXPORTS}', mode 'FAILFAST');

-- A task that was stored twice counts once. stored_time has a fixed width, so it sorts as text.
CREATE OR REPLACE TEMPORARY VIEW tasks AS
SELECT *, if(peak_mb IS NULL, NULL, grant_mb / 1024 * hours) AS reserved_gb_hours,
       if(peak_mb > grant_mb, 0, grant_mb - peak_mb) / 1024 * hours AS wasted_gb_hours
FROM (
    SELECT *, double(coalesce(granted_mb, estimated_grant_mb, configured_mb)) AS grant_mb,
           peak_memory_bytes / 1048576D AS peak_mb, wall_ns / 3600E9 AS hours,
           row_number() OVER (PARTITION BY host, boot_id, root_pid, root_start_ns
                              ORDER BY stored_time DESC) AS version
    FROM exported
)
WHERE version = 1;

SELECT coalesce(max(job_id), max(application_id), max(job_key)) AS job,
       max(job_name) AS job_name, max(`user`) AS `user`, count(*) AS tasks,
       sum(cpu_ns / 3600E9) AS cpu_hours,
       sum(reserved_gb_hours) AS reserved_gb_hours, sum(wasted_gb_hours) AS wasted_gb_hours,
       count_if(peak_mb > grant_mb) AS over_grant,
       count_if(granted_mb IS NULL AND grant_mb IS NOT NULL) AS estimated_grants
FROM tasks
GROUP BY coalesce(application_id, job_id, concat(ifnull(`user`, ''), '\n', ifnull(job_key, '')))
ORDER BY wasted_gb_hours DESC;

SELECT `user`, count(*) AS tasks, sum(cpu_ns / 3600E9) AS cpu_hours,
       sum(reserved_gb_hours) AS reserved_gb_hours, sum(wasted_gb_hours) AS wasted_gb_hours,
       count_if(peak_mb > grant_mb) AS over_grant,
       count_if(granted_mb IS NULL AND grant_mb IS NOT NULL) AS estimated_grants
FROM tasks
GROUP BY `user`
ORDER BY wasted_gb_hours DESC;
