"""Tests on a real verbs device: Soft-RoCE, in the guest of tests/lab/rdma-vm."""
