package server

import "github.com/prometheus/client_golang/prometheus"

// clusterMetrics reports the node's part in its cluster, and its use of the bucket.
func (s *server) clusterMetrics(out chan<- prometheus.Metric) {
	f, c := figures(out), s.node.Stats()
	f.flag("cluster_master", c.Master, "1 on the node that is the master.")
	f.flag("cluster_lease_held", c.Alive, "1 while the node is sure of its lease, and so may serve.")
	f.count("cluster_runs_total", s.openings.Load(), "Times that this process has joined the cluster.")
	f.count("cluster_nodes", int64(c.Nodes), "Nodes in the manifest, among them dead ones that await recovery.")
	f.count("cluster_regions", int64(c.Regions), "Regions that this node owns.")
	f.count("cluster_unowned_regions", int64(c.UnownedRegions), "Regions that wait for the master to give them an owner.")
	f.count("cluster_manifest", int64(c.Manifest), "Number of the newest manifest that this node knows.")
	f.count("cluster_calls_total", c.Calls, "Calls to other nodes.")
	f.count("cluster_calls_failed_total", c.FailedCalls, "Calls to other nodes that failed.")
	f.count("cluster_calls_served_total", c.ServedCalls, "Calls from other nodes.")
	f.count("cluster_sent_bytes_total", c.SentBytes, "Bytes sent to other nodes.")
	f.count("cluster_received_bytes_total", c.ReceivedBytes, "Bytes received from other nodes.")
	f.count("cluster_retries_total", c.Retries, "Attempts that were repeated because a region had moved or its owner was away.")
	f.count("cluster_renewals_failed_total", c.FailedRenewals, "Renewals of the lease that etcd did not grant in time.")
	f.count("cluster_connections_refused_total", c.RefusedConnections, "Connections that began as a peer's, and did not prove it.")
	f.count("cluster_regions_moved_total", c.RegionsMoved, "Regions that this node handed over.")
	f.count("cluster_recoveries_total", c.Recoveries, "Dead nodes that this one recovered as master.")
	f.count("cluster_files_collected_total", c.CollectedFiles, "Files that this node deleted as master.")

	for _, u := range s.cluster.bucket.Usage() {
		kind := prometheus.Labels{"kind": u.Kind}
		f.report("s3_requests_total", float64(u.Requests), "Requests to the bucket, with each repetition counted.", kind)
		f.report("s3_failures_total", float64(u.Failures), "Requests to the bucket that failed.", kind)
		f.report("s3_bytes_total", float64(u.Bytes), "Bytes of files sent to or read from the bucket.", kind)
		f.report("s3_seconds_total", u.Time.Seconds(), "Time spent in requests to the bucket.", kind)
	}
	cache := s.cluster.bucket.CacheStats()
	f.count("s3_cache_hits_total", cache.Hits, "Reads that the cache on disk answered.")
	f.count("s3_cache_misses_total", cache.Misses, "Reads that had to go to the bucket.")
	f.count("s3_cache_bytes", cache.Bytes, "Disk taken by the cache.")
	f.count("s3_cache_limit_bytes", cache.MaxBytes, "Disk that the cache may take.")
}
