"""Every flag of PaddlePaddle 0.8 to 0.11, with a default whose type is the flag's type."""

FlagValue = bool | int | float | str

# Read by the devices, the networks or the trainer.
_IN_EFFECT: dict[str, FlagValue] = {
    "use_gpu": False,
    "gpu_id": 0,
    "trainer_count": 1,
    "seed": 1,
    "beam_size": 1,
    "job": "train",
    "config": "",
    "config_args": "",
    "num_passes": 100,
    "start_pass": 0,
    "init_model_path": "",
    "load_missing_parameter_strategy": "fail",
    "save_dir": "",
    "save_only_one": False,
    "saving_period": 1,
    "saving_period_by_batches": 0,
    "test_period": 0,
    "test_pass": -1,
    "test_wait": 0,
    "test_all_data_in_one_period": False,
    "average_test_period": 0,
    "model_list": "",
    "predict_output_dir": "",
    "feat_file": "",
    "with_cost": True,
    "local": True,
    "num_gradient_servers": 1,
    "checkgrad_eps": 1e-5,
    "feed_data": False,
    "log_period": 100,
    "dot_period": 1,
    "show_parameter_stats_period": 0,
    "config_file": "",
    "model_dir": "",
    "model_file": "",
}

# Ours: PaddlePaddle had none of these.
_ADDED: dict[str, FlagValue] = {"allow_tf32": False}

# Accepted at their defaults. Any other value asks for something that is not built.
NOT_BUILT: dict[str, FlagValue] = {
    "prev_batch_state": False,
    "diy_beam_search_prob_so": "",
    "predict_file": "",
    "flagfile": "",
    "fromenv": "",
    "tryfromenv": "",
}

# The rest cannot change a result, so they are only kept.
_THREADS_AND_MEMORY: dict[str, FlagValue] = {
    "allow_inefficient_sparse_update": False,
    "allow_only_one_model_on_one_gpu": True,
    "cudnn_conv_workspace_limit_in_mb": 4096,
    "enable_grad_share": 100 * 2**20,
    "enable_parallel_vector": 0,
    "fixed_seq_length": 0,
    "fraction_of_cpu_memory_to_use": 1.0,
    "fraction_of_gpu_memory_to_use": 0.92,
    "grad_share_block_num": 64,
    "memory_threshold_on_load_data": 1.0,
    "nnpack_allocate_outside": True,
    "nnpack_num_threads": 0,
    "parallel_nn": False,
    "parallel_thread_num": 1,
    "pool_limit_size": 2**29,
    "rnn_use_batch": False,
    "thread_local_rand_use_global_seed": False,
    "use_mkldnn": False,
    "use_nnpack": False,
    "use_old_updater": False,
    "use_pinned_memory": True,
}

_LIBRARY_PATHS: dict[str, FlagValue] = {
    "cuda_dir": "",
    "cudnn_dir": "",
    "lapack_dir": "",
    "nccl_dir": "",
    "python_bin": "python2.7",
    "python_path": "",
    "warpctc_dir": "",
}

# These set up the parameter servers, whose work MPI does.
_CLUSTER: dict[str, FlagValue] = {
    "async_lagged_ratio_default": 1.5,
    "async_lagged_ratio_min": 1.0,
    "check_sparse_distribution_batches": 100,
    "check_sparse_distribution_in_pserver": False,
    "check_sparse_distribution_ratio": 0.6,
    "check_sparse_distribution_unbalance_degree": 2.0,
    "data_server_port": 21134,
    "distribute_test": False,
    "loadsave_parameters_in_pserver": False,
    "log_barrier_abstract": True,
    "log_barrier_lowest_nodes": 5,
    "log_barrier_show_log": False,
    "log_period_server": 500,
    "nics": "xgbe0,xgbe1",
    "port": 20134,
    "ports_num": 1,
    "ports_num_for_sparse": 0,
    "pserver_num_threads": 1,
    "pservers": "127.0.0.1",
    "rdma_tcp": "tcp",
    "show_check_sparse_distribution_log": False,
    "small_messages": False,
    "sock_listen_queue_size": 1024,
    "sock_recv_buf_size": 40 * 2**20,
    "sock_send_buf_size": 40 * 2**20,
    "start_pserver": False,
    "trainer_id": 0,
}

_LOGGING: dict[str, FlagValue] = {
    "comment": "",
    "layer_stack_error_only_current_thread": True,
    "log_clipping": False,
    "log_error_clipping": False,
    "profile_data_file": "gperf.prof",
    "profile_signal": 12,
    "show_layer_stat": False,
    # From glog and gflags, which the legacy binaries linked.
    "alsologtoemail": "",
    "alsologtostderr": False,
    "colorlogtostderr": False,
    "drop_log_memory": True,
    "log_backtrace_at": "",
    "log_dir": "",
    "log_link": "",
    "log_prefix": True,
    "logbuflevel": 0,
    "logbufsecs": 30,
    "logemaillevel": 999,
    "logfile_mode": 436,
    "logmailer": "/bin/mail",
    "logtostderr": True,
    "max_log_size": 1800,
    "minloglevel": 0,
    "stderrthreshold": 2,
    "stop_logging_if_full_disk": False,
    "symbolize_stacktrace": True,
    "undefok": "",
    "v": 0,
    "vmodule": "",
}

DEFAULTS = _IN_EFFECT | NOT_BUILT | _THREADS_AND_MEMORY | _LIBRARY_PATHS | _CLUSTER | _LOGGING
DEFAULTS |= _ADDED

# The flags as they stand now. Only `flags` changes them; the devices, which it imports, read them.
VALUES = dict(DEFAULTS)

MINIMUMS = {
    "gpu_id": 0,
    "trainer_count": 1,
    "beam_size": 1,
    "num_passes": 0,
    "start_pass": 0,
    "saving_period": 1,
    "saving_period_by_batches": 0,
    "test_period": 0,
    "average_test_period": 0,
    "log_period": 1,
    "dot_period": 0,
    "show_parameter_stats_period": 0,
}
CHOICES = {"load_missing_parameter_strategy": ("fail", "rand", "zero")}
