"""Usage: call-moto.py ENDPOINT REGION. Makes the calls that stdin lists as [service, action, parameters]."""

import json
import sys

import boto3

endpoint, region = sys.argv[1:]
session = boto3.Session(aws_access_key_id="made-up", aws_secret_access_key="made-up", region_name=region)
clients = {service: session.client(service, endpoint_url=endpoint) for service in ("iam", "s3")}
replies = [getattr(clients[service], action)(**parameters) for service, action, parameters in json.load(sys.stdin)]
json.dump(replies, sys.stdout, default=str)
