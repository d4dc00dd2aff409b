import type Stripe from 'stripe';

export interface Payment {
  /** In the unit that Stripe takes for the currency, which for most is the cent. */
  amount: number;
  currency: string;
  /** The id of a PaymentMethod. */
  paymentMethod: string;
  /** Takes the money at once instead of holding it. The undo is then a refund, and `capture` is not called. */
  captureNow?: boolean;
  /** Further parameters of the intent, such as `metadata`, or the `customer` who has saved the method. */
  params?: Omit<
    Stripe.PaymentIntentCreateParams,
    | 'amount'
    | 'currency'
    | 'payment_method'
    | 'capture_method'
    | 'confirm'
    | 'mandate'
    | 'mandate_data'
    | 'off_session'
    | 'return_url'
    | 'use_stripe_sdk'
    | 'error_on_requires_action'
  >;
}

/** All that a saga keeps of a PaymentIntent. The rest stays at Stripe, above all its client secret. */
export interface Intent {
  id: string;
  status?: string;
}
