#!/bin/sh
# A CGI program. POST publishes an order to RabbitMQ and adds it to a file, and GET lists the orders in that file.
# shellcheck disable=SC2154 # The lower-case variables are the keys of the app's Secret.

# STOMP is a text protocol, so it needs no client library. The broker sends the receipt once it has the message.
publish() {
  {
    printf 'CONNECT\naccept-version:1.2\nhost:%s\nlogin:%s\npasscode:%s\n\n\0' "$vhost" "$username" "$password"
    printf 'SEND\ndestination:/queue/orders\npersistent:true\nreceipt:order\n\n%s\0' "$1"
    sleep 1
  } | timeout 10 nc "$host" 61613 | grep -q receipt-id:order
}

if [ "$REQUEST_METHOD" = POST ]; then
  order=$(head -c "${CONTENT_LENGTH:-0}")
  publish "$order" || { printf 'Status: 503 Service Unavailable\r\n\r\n' && exit; }
  printf '%s\n' "$order" >>/data/orders
fi
printf 'Content-Type: text/plain\r\n\r\n'
cat /data/orders 2>/dev/null
